"""Gates judge a partition's tally. Each becomes an asset check, and a failed one stops the data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from datapipe_assets.commit.manifest import Verdict
from datapipe_assets.commit.tally import Tally, count_of, largest
from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.recipe import Gates

Ratio = tuple[float, float]
"""A numerator and a denominator."""


@dataclass(frozen=True)
class Gate:
    name: str
    description: str
    judge: Callable[[Tally, Gates], Verdict]
    keys: tuple[str, ...] = ()
    """The keys of `[gates]` that `judge` reads. A change to one judges the stored tally again."""


def invariant(name: str, description: str, faults: Callable[[Tally], float], what: str) -> Gate:
    """Allows no fault at all, and cannot be turned off. `what` follows the count: "documents do not decode. ..."."""

    def judge(tally: Tally, _gates: Gates) -> Verdict:
        found = faults(tally)
        return Verdict(passed=not found, message=f"{found:,.0f} {what}" if found else description)

    return Gate(name, description, judge)


def rate_gate(
    name: str,
    description: str,
    *,
    bound: str,
    rates: Callable[[Tally], Mapping[str, Ratio]],
    advice: str,
    causes: str = "fates",
    min_count: int | None = None,
    style: str = ".1%",
) -> Gate:
    """Holds each rate, named as in "the share kept", to the `min_*` or `max_*` key of `[gates]` called `bound`.

    A rate counts once its denominator reaches `min_count`, by default the recipe's. `causes` is a table of the tally.
    """
    is_floor = bound.startswith("min_")

    def judge(tally: Tally, gates: Gates) -> Verdict:
        if not gates.enabled:
            return Verdict(passed=True, message="Not judged: `gates.enabled` is false.")
        enough = max(gates.min_documents if min_count is None else min_count, 1)
        judged = [(part / whole, what, part, whole) for what, (part, whole) in rates(tally).items() if whole >= enough]
        if not judged:
            return Verdict(passed=True, message=f"Not judged: a rate counts from {enough:,} on.")
        rate, what, part, whole = min(judged) if is_floor else max(judged)
        limit = getattr(gates, bound)
        figure = f"{what[0].upper()}{what[1:]} is {rate:{style}} ({part:,.0f} of {whole:,.0f})"
        if rate >= limit if is_floor else rate <= limit:
            return Verdict(passed=True, message=f"{figure}; the bound is {limit:{style}}.")
        top = ", ".join(f"{_as_code(cause)} ({count:,.0f})" for cause, count in largest(tally, causes, 3))
        side, change = ("below", "lower") if is_floor else ("above", "raise")
        sentences = [f"{figure}, {side} the bound of {limit:{style}}.", top and f"Top causes: {top}.", advice]
        message = " ".join(filter(None, [*sentences, f"If this is expected, {change} `gates.{bound}` in the recipe."]))
        return Verdict(passed=False, message=message)

    return Gate(name, description, judge, ("enabled", "min_documents", bound))


def retention_gate(bound: str, advice: str = "`datapipe sample --fate REASON` shows what was dropped.") -> Gate:
    """A floor on the share kept: overall, and in each language if the stage has `language_tagged` as an input."""

    def rates(tally: Tally) -> dict[str, Ratio]:
        by_language = {
            f"the share kept in language {language}": (count_of(tally, f"fates:{language}", KEPT), count)
            for language, count in tally.get("languages_in", {}).items()
        }
        return {"the share kept": (count_of(tally, "fates", KEPT), count_of(tally, "fates")), **by_language}

    description = "The stage keeps a plausible share of its documents."
    return rate_gate("retention", description, bound=bound, rates=rates, advice=advice)


def _as_code(name: str) -> str:
    """The UI reads a verdict as Markdown, and a cause may be a user's file name."""
    return f"`{' '.join(name.replace('`', ' ').split())}`"


def _miscounted(tally: Tally) -> float:
    came_in = count_of(tally, "documents", "in")
    return max(abs(came_in - count_of(tally, "documents", "out")), abs(came_in - count_of(tally, "fates")))


COUNTS_ADD_UP = invariant(
    "counts_add_up",
    "Every document that came in has exactly one fate.",
    _miscounted,
    "documents have no fate, or more than one. This is a fault in the stage's code: please report it.",
)
