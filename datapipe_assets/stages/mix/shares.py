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
    levels: np.ndarray
    """The epochs up to which documents are used, earlier phases included, before any curve. A row for each group, of
    the level for other and for synthetic text."""

    def rates(self, band: np.ndarray, is_synthetic: np.ndarray | bool, used: np.ndarray | float = 0) -> np.ndarray:
        """How often to use each document in this phase."""
        levels = self.levels[self.grouping.group_of_band[band], np.asarray(is_synthetic, np.intp)]
        return _rates(levels, self.grouping.epochs_of_band[band], used, self.max_epochs)


def plan_phase(grouping: Grouping, mixture: Mixture, stock: Stock) -> MixPlan:
    """An impossible plan raises."""
    stock = Stock(*(column[stock.band != NO_BAND] for column in stock))
    group, curve, most = grouping.group_of_band[stock.band], grouping.epochs_of_band[stock.band], mixture.max_epochs
    kind = stock.is_synthetic.astype(np.intp)

    def by_group(values: np.ndarray) -> np.ndarray:
        return np.bincount(2 * group + kind, values, 2 * len(grouping.names)).reshape(-1, 2)

    at_hand, curved = by_group(stock.tokens).sum(axis=1), by_group(stock.tokens * curve)
    room = by_group(stock.tokens * (curve > 0) * (most - stock.used)).clip(min=0)
    try:
        thinning = np.array([1, _synthetic_thinning(grouping, mixture, curved)])
        epochs = _epochs_to_use(grouping, mixture, curved, thinning, room)
    except _Impossible as cause:
        figures = ", ".join(f"{each.name} {n:,.0f}" for each, n in zip(grouping.groups, at_hand, strict=True) if n)
        what = f"The phase {grouping.phase.name}" if grouping.phase.name else "The mixture"
        raise DatapipeError(
            f"{what} is impossible: {cause}. Tokens at hand: {figures or 'none in any group'}."
        ) from None
    levels = np.outer(epochs, thinning)
    is_uneven = (stock.used > 0) | (levels[group, kind] * curve > most)
    for number, of_kind in {*zip(group[is_uneven], kind[is_uneven], strict=True)}:
        own, wanted = (group == number) & (kind == of_kind), levels[number, of_kind] * curved[number, of_kind]
        levels[number, of_kind] = _level_that_gives(wanted, stock.tokens[own], curve[own], stock.used[own], most)
    return MixPlan(grouping, most, at_hand, epochs * (curved @ thinning), levels)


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


def _rates(level: np.ndarray | float, curve: np.ndarray, used: np.ndarray | float, most: float) -> np.ndarray:
    """Documents are topped up to a common level, so the least used are drawn first."""
    return np.maximum(np.minimum(level * curve, most) - used, 0)


def _level_that_gives(wanted: float, tokens: np.ndarray, curve: np.ndarray, used: np.ndarray, most: float) -> float:
    highest = most / curve[curve > 0].min(initial=1)
    return _bisect(lambda level: tokens @ _rates(level, curve, used, most) < wanted, highest)


def _bisect(holds: Callable[[float], bool], high: float) -> float:
    """The largest number from 0 to `high` for which a condition holds that fails from some point on."""
    low = 0.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
