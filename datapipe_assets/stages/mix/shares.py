"""Works out how many tokens each group gives."""

from dataclasses import dataclass

import numpy as np

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.mixture import Group, Mixture
from datapipe_assets.stages.mix.groups import groups_of


@dataclass(frozen=True)
class MixPlan:
    """Training tokens by group. A document's tokens count as often as its dedup weight says."""

    names: list[str]
    at_hand: np.ndarray
    wanted: np.ndarray
    rates: np.ndarray
    """How often to use a document: a row for each group, of the rate for other and for synthetic text."""

    def rows(self) -> list[dict[str, str | float]]:
        total = float(self.wanted.sum()) or 1
        return [
            {
                "group": name,
                "tokens_at_hand": round(at_hand),
                "tokens_wanted": round(wanted),
                "epochs": round(wanted / at_hand, 4) if at_hand else 0,
                "planned_share": round(wanted / total, 6),
            }
            for name, at_hand, wanted in zip(self.names, self.at_hand.tolist(), self.wanted.tolist(), strict=True)
            if at_hand
        ]


def plan_mixture(mixture: Mixture, at_hand: np.ndarray) -> MixPlan:
    """`at_hand` has a row for each group, of its other and its synthetic tokens. An impossible plan raises."""
    groups, totals = groups_of(mixture), at_hand.sum(axis=1)
    names = [group.name for group in groups]
    empty = [group.name for group, total in zip(groups, totals, strict=True) if _is_asked_for(group) and not total]
    if empty:
        raise _impossible(f"no training document fits {', '.join(empty)}", names, totals)
    thinning = np.array([1, _synthetic_thinning(mixture, at_hand)])
    usable = at_hand @ thinning
    shares, used = target_shares(mixture, usable), usable * _epochs(mixture)
    if not (giving := shares > 0).any():
        return MixPlan(names, totals, np.zeros(len(names)), np.outer(_epochs(mixture), thinning))

    limits = np.divide(mixture.max_epochs * usable, shares, out=np.full(len(names), np.inf), where=giving)
    total = mixture.token_budget or min((used[giving] / shares[giving]).max(), limits.min())
    if total > limits.min() * (1 + 1e-9):
        short = int(limits.argmin())
        wanted = total * shares[short]
        cause = (
            f"{names[short]} must give {wanted:,.0f} tokens, which is {wanted / usable[short]:,.2f} epochs, and "
            f"`mixture.max_epochs` is {mixture.max_epochs:g}. These shares allow a `mixture.token_budget` of at most "
            f"{int(limits.min()):,}"
        )
        raise _impossible(cause, names, totals)
    # Rounded, so that one epoch is exactly one.
    epochs = np.divide(total * shares, usable, out=_epochs(mixture), where=giving).round(9)
    return MixPlan(names, totals, epochs * usable, np.outer(epochs, thinning))


def target_shares(mixture: Mixture, sizes: np.ndarray) -> np.ndarray:
    """Each group's share, among the groups that have any text."""
    if mixture.is_weighted:
        strengths = np.array([group.weight for group in mixture.groups]) * (sizes > 0)
    else:
        strengths = (sizes * _epochs(mixture)) ** (1 / mixture.temperature)
    return strengths / (strengths.sum() or 1)


def _is_asked_for(group: Group) -> bool:
    return bool(group.weight or group.epochs)


def _epochs(mixture: Mixture) -> np.ndarray:
    """How often each group is to be used, before shares and the budget have their say."""
    groups = groups_of(mixture)
    return np.array([group.weight != 0 if group.epochs is None else group.epochs for group in groups], float)


def _synthetic_thinning(mixture: Mixture, at_hand: np.ndarray) -> float:
    """The largest part of the synthetic text that stays within its bound."""

    def share(thinning: float) -> float:
        usable = at_hand @ [1, thinning]
        return float(target_shares(mixture, usable) @ (at_hand[:, 1] * thinning / np.where(usable, usable, 1)))

    if share(1) <= mixture.max_synthetic_share + 1e-12:
        return 1
    if mixture.is_weighted or not target_shares(mixture, at_hand[:, 0]).any():
        cause = (
            f"synthetic text would make up {share(1):.1%}, and `mixture.max_synthetic_share` is "
            f"{mixture.max_synthetic_share:.1%}"
        )
        raise _impossible(cause, [group.name for group in groups_of(mixture)], at_hand.sum(axis=1))
    low, high = 0.0, 1.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if share(middle) <= mixture.max_synthetic_share else (low, middle)
    return low


def _impossible(cause: str, names: list[str], at_hand: np.ndarray) -> DatapipeError:
    figures = ", ".join(f"{name} {tokens:,.0f}" for name, tokens in zip(names, at_hand, strict=True) if tokens)
    return DatapipeError(f"The mixture is impossible: {cause}. Tokens at hand: {figures or 'none in any group'}.")
