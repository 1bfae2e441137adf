"""One document's signals beside the bounds that held for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.rule_filtered import rule_filtered
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.rule_table import RULES
from datapipe_assets.stages.language.detection import least_score
from datapipe_assets.steps.running import call
from datapipe_assets.steps.step import Step

WANTED_LANGUAGES = "wanted_languages_score"
"""Stands beside `language_score` for a text in several wanted languages, whose scores are judged together."""
Bounds = Mapping[str, float | None]
"""By `min_` or `max_` and a signal's name."""


@dataclass(frozen=True)
class Signal:
    name: str
    value: Any
    lowest: float | None = None
    highest: float | None = None
    fails: bool = False
    """It lies past a bound that drops."""
    advisory_lowest: float | None = None
    advisory_highest: float | None = None
    doubts: bool = False
    """It lies past an advisory bound, so the quality model has to vouch for the document."""

    @classmethod
    def judged(cls, name: str, value: Any, bounds: Bounds, advisory: Bounds, was_dropped: bool) -> Self:
        firm, loose = ((each.get(f"min_{name}"), each.get(f"max_{name}")) for each in (bounds, advisory))
        fails = was_dropped and _is_outside(value, *firm)
        return cls(name, value, *firm, fails, *loose, doubts=not fails and _is_outside(value, *loose))


def _is_outside(value: Any, lowest: float | None, highest: float | None) -> bool:
    return (lowest is not None and value < lowest) or (highest is not None and value > highest)


def bounds_of(plan: Plan, stage: Stage, kind: Kind, language: str | None) -> Bounds:
    """Those that drop."""
    if not (isinstance(stage, Step) and stage.bounds):
        return {}
    return call(stage, stage.bounds, language, plan.arguments.values(stage, stage.bounds), {"kind": kind})


def signals_at(plan: Plan, stage: Stage, kind: Kind, names: Sequence[str], known: Mapping[str, Any]) -> list[Signal]:
    """`known` holds the document's `fate` at this stage, and all that this and earlier stages stored of it."""
    language, rules = known.get("language"), plan.recipe.rules
    bounds, advisory = dict(bounds_of(plan, stage, kind, language)), {}
    if stage is rule_filtered:
        advisory = {rule.key: rules.advisory_bound(rule, kind, language) for rule in RULES}
    if kind != "code" and sum(known.get(f"{each}_share") or 0 for each in ("code", "math", "table")) >= 0.5:
        for key in (rule.key for rule in RULES if rule.needs_prose and rules.method == "prose"):
            bounds[key] = advisory[key] = None
    values = {name: known[name] for name in names if known[name] is not None}
    if stage is language_tagged:
        return _language_signals(plan, kind, values, bounds.get("min_language_score"), known["fate"])
    return [Signal.judged(name, value, bounds, advisory, known["fate"] != KEPT) for name, value in values.items()]


def _language_signals(plan: Plan, kind: Kind, values: dict[str, Any], least: float | None, fate: str) -> list[Signal]:
    others, judged = values.pop("other_languages", []), "language_score"
    if others:
        values["other_languages"] = ", ".join(f"{each['language']} {each['score']:.2f}" for each in others)
    wanted = [each for each in others if least_score(plan.recipe.language, kind, each["language"]) is not None]
    if wanted and least is not None:
        values[judged := WANTED_LANGUAGES] = values["language_score"] + sum(each["score"] for each in wanted)
    return [
        Signal(name, value, least, fails=fate == "uncertain_language") if name == judged else Signal(name, value)
        for name, value in values.items()
    ]
