"""Runs the network that gives each block its chance of being main text.

Each block gets a state from its features. Then, in each round, it sums up its state in a short message, and updates
its state from the mean messages of its neighbours, its containers, the page on either side, and the blocks like it.
"""

import numpy as np

from datapipe_assets.resources.extractor_model import MESSAGE, POOLS, ROUNDS, STATE, Network
from datapipe_assets.stages.extract.model.features import Features
from datapipe_assets.stages.extract.model.products import product_adder
from datapipe_assets.stages.extract.model.words import GROUPS
from datapipe_assets.text.kernels import as_int, kernel, small_helper

NEAR = 6
"""How many blocks on either side count as near."""
_add_to_state, _add_to_message = product_adder(STATE), product_adder(MESSAGE)
_MASS = MESSAGE


def chances_of(features: Features, network: Network) -> np.ndarray:
    count = len(features.places)
    states, chances = np.empty((count, STATE), np.float32), np.empty(count)
    sums, groups = np.zeros((count + 1, MESSAGE + 1)), np.empty((2, GROUPS, MESSAGE + 1))
    inputs = np.empty(max(len(network.scales), STATE + POOLS * MESSAGE), np.float32)
    _run(*features, *network, states, sums, groups, inputs, chances)
    return chances


@kernel
def _run(
    own: np.ndarray,
    around: np.ndarray,
    places: np.ndarray,
    scales: np.ndarray,
    by_tag: np.ndarray,
    first: np.ndarray,
    senders: np.ndarray,
    sender_biases: np.ndarray,
    updaters: np.ndarray,
    updater_biases: np.ndarray,
    last: np.ndarray,
    states: np.ndarray,
    sums: np.ndarray,
    groups: np.ndarray,
    inputs: np.ndarray,
    chances: np.ndarray,
) -> None:
    total, zero = len(places), np.float32(0)
    for number in range(total):
        state = states[number]
        _squash(inputs, own[number], scales)
        _squash(inputs[own.shape[1] :], around[number], scales[own.shape[1] :])
        _copy(state, by_tag[places[number].tag])
        _add_to_state(state, inputs, first)
        for at in range(len(state)):
            state[at] = max(state[at], zero)

    for turn in range(ROUNDS):
        for number in range(total):
            groups[0, places[number].style] = 0
            groups[1, places[number].shape] = 0
        for number in range(total):
            place = places[number]
            _copy(inputs, sender_biases[turn])
            _add_to_message(inputs, states[number], senders[turn])
            inputs[_MASS] = 1
            _add_scaled(sums[number + 1], sums[number], inputs, place.mass)
            _add_scaled(groups[0, place.style], groups[0, place.style], inputs, place.mass)
            _add_scaled(groups[1, place.shape], groups[1, place.shape], inputs, place.mass)
        for number in range(total):
            place, state, after = places[number], states[number], number + 1
            spans = (
                (max(number - 1, 0), number),
                (after, min(after + 1, total)),
                (max(number - NEAR, 0), number),
                (after, min(after + NEAR, total)),
                (as_int(0), number),
                (after, total),
                (as_int(place.inner), as_int(place.inner_end)),
                (as_int(place.outer), as_int(place.outer_end)),
            )
            _copy(inputs, state)
            for pool in range(len(spans)):
                _put_mean(inputs, pool, sums[np.uintp(spans[pool][0])], sums[np.uintp(spans[pool][1])])
            _put_mean(inputs, POOLS - 2, sums[0], groups[0, place.style])
            _put_mean(inputs, POOLS - 1, sums[0], groups[1, place.shape])
            _copy(state, updater_biases[turn])
            _add_to_state(state, inputs, updaters[turn])
            for at in range(len(state)):
                state[at] = inputs[at] + max(state[at], zero)

    for number in range(total):
        score = np.float64(last[STATE])
        for at in range(STATE):
            score += states[number, at] * last[at]
        chances[number] = 1 / (1 + np.exp(-score))


@small_helper
def _squash(out: np.ndarray, values: np.ndarray, scales: np.ndarray) -> None:
    """Counts have long tails, so every feature is brought to between -1 and 1."""
    for at in range(len(values)):
        out[at] = values[at] / (abs(values[at]) + scales[at])


@small_helper
def _copy(out: np.ndarray, values: np.ndarray) -> None:
    for at in range(len(values)):
        out[at] = values[at]


@small_helper
def _add_scaled(out: np.ndarray, base: np.ndarray, message: np.ndarray, mass: int) -> None:
    for at in range(MESSAGE + 1):
        out[at] = base[at] + np.float64(message[at]) * mass


@small_helper
def _put_mean(inputs: np.ndarray, pool: int, before: np.ndarray, after: np.ndarray) -> None:
    share = 1 / (after[_MASS] - before[_MASS] + 1)
    for at in range(MESSAGE):
        inputs[np.uintp(STATE + pool * MESSAGE + at)] = (after[at] - before[at]) * share
