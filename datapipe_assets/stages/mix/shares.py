"""Works out how many tokens each group of a phase gives, and how often that uses each document."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.stages.mix.groups import NO_BAND, Grouping


class Stock(NamedTuple):
    """The training tokens at hand, with an entry for each sort of them. They count as their dedup weights say."""

    band: np.ndarray
    is_synthetic: np.ndarray
    used: np.ndarray
    """The epochs that earlier phases have made of them."""
    tokens: np.ndarray


@dataclass(frozen=True)
class MixPlan:
    """Training tokens by group."""

    grouping: Grouping
    max_epochs: float
    at_hand: np.ndarray
    wanted: np.ndarray
    epochs: np.ndarray
    """For each band, of its other and of its synthetic text: the epochs that every document gives."""
    top_ups: np.ndarray
    """Likewise: documents that earlier phases used less often than this give up to one more."""

    def rates(self, band: np.ndarray, is_synthetic: np.ndarray | bool, used: np.ndarray | float = 0) -> np.ndarray:
        """How often to use each document in this phase."""
        place = band, np.asarray(is_synthetic, np.intp)
        return _rates(self.epochs[place], self.top_ups[place], used, self.max_epochs)


def plan_phase(grouping: Grouping, mixture: Mixture, stock: Stock) -> MixPlan:
    """An impossible plan raises."""
    curve, most = grouping.epochs_of_band[:, None], mixture.max_epochs
    places = 2 * (stock.band % len(curve)) + stock.is_synthetic

    def by_band(values: np.ndarray) -> np.ndarray:
        return np.bincount(places, values * (stock.band != NO_BAND), 2 * len(curve)).reshape(-1, 2)

    def by_group(values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(grouping.group_of_band, column) for column in values.T])

    tokens, band_room = by_band(stock.tokens), by_band(stock.tokens * (most - stock.used)).clip(min=0) * (curve > 0)
    at_hand, curved, room = by_group(tokens).sum(axis=1), by_group(tokens * curve), by_group(band_room)
    try:
        thinning = np.array([1, _synthetic_thinning(grouping, mixture, curved)])
        epochs = _epochs_to_use(grouping, mixture, curved, thinning, room)
    except _Impossible as cause:
        figures = ", ".join(f"{each.name} {n:,.0f}" for each, n in zip(grouping.groups, at_hand, strict=True) if n)
        what = f"The phase {grouping.phase.name}" if grouping.phase.name else "The mixture"
        raise DatapipeError(
            f"{what} is impossible: {cause}. Tokens at hand: {figures or 'none in any group'}."
        ) from None
    rates = np.outer(epochs, thinning)[grouping.group_of_band] * curve
    limits = np.divide(band_room, tokens, out=np.full(tokens.shape, most, float), where=tokens > 0)
    for number, kind in zip(*np.nonzero(by_group(rates > limits + 1e-9)), strict=True):
        own = grouping.group_of_band == number, kind
        rates[own] = _flattened(rates[own], limits[own], tokens[own])
    top_ups, whole = np.modf(rates)
    for place in np.unique(places[(stock.used > 0) & (stock.band != NO_BAND)]):
        own_tokens, used = stock.tokens[places == place], stock.used[places == place]
        whole.flat[place], top_ups.flat[place] = _least_used_first(rates.flat[place], own_tokens, used, most)
    return MixPlan(grouping, most, at_hand, epochs * (curved @ thinning), whole, top_ups)


def target_shares(grouping: Grouping, sizes: np.ndarray) -> np.ndarray:
    """Each group's share, among the groups that have any text."""
    if grouping.phase.is_weighted:
        strengths = np.array([group.weight for group in grouping.groups]) * (sizes > 0)
    else:
        strengths = (sizes * _asked_epochs(grouping)) ** (1 / grouping.phase.temperature)
    return strengths / (strengths.sum() or 1)


class _Impossible(Exception):
    pass


def _epochs_to_use(
    grouping: Grouping, mixture: Mixture, curved: np.ndarray, thinning: np.ndarray, room: np.ndarray
) -> np.ndarray:
    """How many times over each group gives its `curved` tokens. `room` is the most that it can still give."""
    usable, asked = curved @ thinning, _asked_epochs(grouping)
    groups = zip(grouping.groups, curved.sum(axis=1), strict=True)
    if empty := [group.name for group, tokens in groups if (group.weight or group.epochs) and not tokens]:
        raise _Impossible(f"no training document fits {', '.join(empty)}")
    shares = target_shares(grouping, usable)
    if not (giving := shares > 0).any():
        if grouping.phase.name:
            raise _Impossible("it takes no training document")
        return asked
    most = np.divide(room, curved, out=np.full(room.shape, np.inf), where=curved > 0).min(axis=1)
    limits = np.full(len(shares), np.inf)
    limits[giving] = most[giving] * usable[giving] / shares[giving]
    total = grouping.phase.token_budget or min(((usable * asked)[giving] / shares[giving]).max(), limits.min())
    name = grouping.groups[short := int(limits.argmin())].name
    bound = f"`mixture.max_epochs` is {mixture.max_epochs:g}"
    if not limits.min():
        raise _Impossible(f"earlier phases have used up {name}, as {bound}")
    if total > limits.min() * (1 + 1e-9):
        wanted = total * shares[short]
        left = f", which leaves it {most[short]:,.2f}" if not np.isclose(most[short], mixture.max_epochs) else ""
        raise _Impossible(
            f"{name} must give {wanted:,.0f} tokens, which is {wanted / usable[short]:,.2f} epochs, and {bound}{left}. "
            f"These shares allow a `token_budget` of at most {int(limits.min()):,}"
        )
    # Rounded, so that one epoch is exactly one.
    return np.divide(total * shares, usable, out=asked, where=giving).round(9)


def _asked_epochs(grouping: Grouping) -> np.ndarray:
    """How often each group is to be used, before shares and the budget have their say."""
    return np.array([group.weight != 0 if group.epochs is None else group.epochs for group in grouping.groups], float)


def _synthetic_thinning(grouping: Grouping, mixture: Mixture, at_hand: np.ndarray) -> float:
    """The largest part of the synthetic text that stays within its bound."""

    def share(thinning: float) -> float:
        usable = at_hand @ [1, thinning]
        return float(target_shares(grouping, usable) @ (at_hand[:, 1] * thinning / np.where(usable, usable, 1)))

    if share(1) <= mixture.max_synthetic_share + 1e-12:
        return 1
    if grouping.phase.is_weighted or not target_shares(grouping, at_hand[:, 0]).any():
        raise _Impossible(
            f"synthetic text would make up {share(1):.1%}, and `mixture.max_synthetic_share` is "
            f"{mixture.max_synthetic_share:.1%}"
        )
    return _bisect(lambda thinning: share(thinning) <= mixture.max_synthetic_share, 1)


def _rates(epochs: np.ndarray | float, top_up: np.ndarray | float, used: np.ndarray | float, most: float) -> np.ndarray:
    return np.minimum(epochs + np.clip(top_up - used, 0, 1), np.maximum(most - used, 0))


def _flattened(rates: np.ndarray, limits: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """A curve's rates, cut at their limits and raised elsewhere to give as many tokens."""
    highest = limits.max() / rates[rates > 0].min()
    scale = _bisect(lambda scale: tokens @ np.minimum(scale * rates, limits) < tokens @ rates, highest)
    return np.minimum(scale * rates, limits)


def _least_used_first(rate: float, tokens: np.ndarray, used: np.ndarray, most: float) -> tuple[float, float]:
    """The whole epochs and the top-up that give these tokens at this rate on average."""
    wanted, epochs = rate * tokens.sum(), 0
    while epochs < most and tokens @ _rates(epochs + 1, 0, used, most) < wanted:
        epochs += 1
    return epochs, _bisect(lambda top_up: tokens @ _rates(epochs, top_up, used, most) < wanted, most + 1)


def _bisect(holds: Callable[[float], bool], high: float) -> float:
    """The largest number from 0 to `high` for which a condition holds that fails from some point on."""
    low = 0.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
