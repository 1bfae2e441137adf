"""Gates judge a partition's summary. Each becomes an asset check, and a failed one stops the data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from datapipe_assets.commit.manifest import Verdict
from datapipe_assets.commit.summary import Counts, largest
from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.recipe import Gates

Ratio = tuple[float, float]
"""A numerator and a denominator."""


@dataclass(frozen=True)
class Gate:
    name: str
    description: str
    judge: Callable[[Any, Gates], Verdict]
    keys: tuple[str, ...] = ()
    """The keys of `[gates]` that `judge` reads."""
    stage: str | None = None
    """The stage whose work it judges, if another one runs it."""

    @property
    def check_name(self) -> str:
        return f"{self.stage}_{self.name}" if self.stage else self.name


def invariant(name: str, description: str, faults: Callable[[Any], float], what: str) -> Gate:
    """Allows no fault at all, and cannot be turned off. `what` follows the count: "documents do not decode. ..."."""

    def judge(summary: Any, _gates: Gates) -> Verdict:
        found = faults(summary)
        return Verdict(passed=not found, message=f"Gate {name}: {found:,.0f} {what}" if found else description)

    return Gate(name, description, judge)


def rate_gate(
    name: str,
    description: str,
    *,
    bound: str,
    rates: Callable[[Any], Mapping[str, Ratio]],
    advice: str,
    causes: Callable[[Any], Mapping[str, int]] = lambda summary: getattr(summary, "fates", {}),
    blame: Callable[[Any, float], list[str]] = lambda summary, limit: [],
    min_count: int | None = None,
    style: str = ".1%",
) -> Gate:
    """Holds each rate, named as in "the share kept", to the `min_*` or `max_*` key of `[gates]` called `bound`.

    A rate counts once its denominator reaches `min_count`, by default the recipe's.
    """
    is_floor = bound.startswith("min_")

    def judge(summary: Any, gates: Gates) -> Verdict:
        if not gates.enabled:
            return Verdict(passed=True, message="Not judged: `gates.enabled` is false.")
        enough = max(gates.min_documents if min_count is None else min_count, 1)
        judged = [(part / of, what, part, of) for what, (part, of) in rates(summary).items() if of >= enough]
        if not judged:
            return Verdict(passed=True, message=f"Not judged: a rate counts from {enough:,} on.")
        rate, what, part, whole = min(judged) if is_floor else max(judged)
        limit = getattr(gates, bound)
        figure = f"{what[0].upper()}{what[1:]} is {rate:{style}} ({part:,.0f} of {whole:,.0f})"
        if rate >= limit if is_floor else rate <= limit:
            return Verdict(passed=True, message=f"{figure}; the bound is {limit:{style}}.")
        top = ", ".join(f"{_as_code(cause)} ({n:,})" for cause, n in islice(largest(causes(summary)).items(), 3))
        side, change = ("below", "lower") if is_floor else ("above", "raise")
        sentences = [
            f"Gate {name}: {figure}, {side} the bound of {limit:{style}}.",
            top and f"Top causes: {top}.",
            advice,
            f"If this is expected, {change} `gates.{bound}` in the recipe.",
        ]
        return Verdict(passed=False, message=" ".join(filter(None, sentences)), blamed=blame(summary, limit))

    return Gate(name, description, judge, ("enabled", "min_documents", bound))


def retention_gate(bound: str) -> Gate:
    """A floor on the share kept, overall and in each language."""

    def rates(counts: Counts) -> dict[str, Ratio]:
        by_language = {
            f"the share kept in language {language}": (fates.get(KEPT, 0), sum(fates.values()))
            for language, fates in counts.by_language.items()
        }
        return {"the share kept": (counts.kept, counts.received), **by_language}

    advice = "`datapipe sample --fate REASON` shows what was dropped."
    description = "The stage keeps a plausible share of its documents."
    return rate_gate("retention", description, bound=bound, rates=rates, advice=advice)


def _as_code(name: str) -> str:
    """The UI reads a verdict as Markdown, and a cause may be a user's file name."""
    return f"`{' '.join(name.replace('`', ' ').split())}`"


COUNTS_ADD_UP = invariant(
    "counts_add_up",
    "Every document that came in has exactly one fate.",
    lambda counts: max(abs(counts.received - counts.written), abs(counts.received - sum(counts.fates.values()))),
    "documents have no fate, or more than one. This is a fault in the stage's code: please report it.",
)
