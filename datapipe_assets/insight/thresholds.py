"""The numbers in a recipe that can be moved without measuring anything again, each with the signal that it bounds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np
import polars as pl
import tomli_w

from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.assets.rule_filtered import rule_filtered
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.commit.histogram import BINS, Histogram
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.summary import Counts, largest
from datapipe_assets.fates import KEPT
from datapipe_assets.insight.effect import Effect, Trial, effect_of
from datapipe_assets.insight.preview import Key, with_one_change
from datapipe_assets.insight.records import Records
from datapipe_assets.insight.signals import bounds_of
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.language_codes import language_code
from datapipe_assets.recipe.rule_table import RULES, Rule
from datapipe_assets.stages.language.detection import CODE, UNDETERMINED
from datapipe_assets.steps.step import Step

_WEB: tuple[Kind, ...] = ("web", "synthetic")
_LANGUAGES = 8
"""How many get keys of their own."""


@dataclass(frozen=True)
class Threshold:
    key: Key
    step: Step
    signal: str
    value: float | None
    """The one in force."""
    meaning: str
    kinds: Sequence[Kind] = get_args(Kind)
    language: str | None = None
    """None if it holds for all."""
    rule: Rule | None = None
    is_bound: bool = True
    """False for a weight, which has no place on its signal's scale."""

    @property
    def name(self) -> str:
        return ".".join(self.step.name if isinstance(each, int) else each for each in self.key)


class Spread(NamedTuple):
    """How a signal is distributed over the documents that a threshold judges."""

    histogram: Histogram
    kept: list[int]
    dropped: list[int]


def thresholds_of(records: Records) -> list[Threshold]:
    plan = records.plan
    languages = _commonest(plan.summary(rule_filtered))[:_LANGUAGES]
    recipe, quality = plan.recipe, plan.recipe.quality

    def of_quality(key: Key, signal: str, value: float | None, meaning: str, **more: Any) -> Threshold:
        return Threshold(("quality", *key), quality_scored, signal, value, meaning, **{"kinds": quality.kinds, **more})

    found = [
        of_quality(("threshold",), "quality", quality.threshold, "The least combined quality score."),
        of_quality(
            ("vouch_threshold",),
            "vouching",
            quality.vouch_threshold,
            "The least substance with which a document stays although an advisory rule doubts it.",
            kinds=get_args(Kind),
        ),
        of_quality(("max_adult",), "adult", quality.max_adult, "The highest probability of being pornography."),
        of_quality(
            ("weights", "spam"),
            "spam",
            quality.weights.spam,
            "Spam has no bound of its own. This is how much its probability lowers the quality score.",
            is_bound=False,
        ),
    ]
    for name in languages:
        most, least = (
            quality.max_perplexity.get(name, quality.max_perplexity.get("*")),
            quality.min_classifier.get(name),
        )
        found += [
            of_quality(("max_perplexity", name), "perplexity", most, "The highest perplexity of prose.", language=name),
            of_quality(("min_classifier", name), "classifier", least, "The least classifier score.", language=name),
        ]
    for name, least in {**recipe.language.thresholds, **dict.fromkeys(_commonest_unwanted(plan))}.items():
        meaning = "The score that a web page must exceed. The scores of all its wanted languages count together."
        if least is None:
            meaning += " This language is not kept now."
        language = None if name == "*" else language_code(name)
        key = "language", "thresholds", name
        found.append(Threshold(key, language_tagged, "language_score", least, meaning, ["web"], language))
    toxicity = recipe.toxicity
    found += [
        Threshold(
            ("toxicity", "threshold"), scrubbed, "toxicity", toxicity.threshold, "The most toxicity.", toxicity.kinds
        ),
        Threshold(
            ("toxicity", "max_listed_words"),
            scrubbed,
            "listed_words",
            toxicity.max_listed_words,
            "How often a document may hold a word of your lists.",
        ),
    ]
    return [*found, *_of_own_steps(records), *_of_rules(plan, languages)]


def _commonest(counts: Counts) -> list[str]:
    totals = {name: sum(fates.values()) for name, fates in counts.by_language.items()}
    return [name for name in largest(totals) if name not in (CODE, UNDETERMINED)]


def _commonest_unwanted(plan: Plan) -> list[str]:
    counts = plan.summary(language_tagged)
    return [name for name in _commonest(counts) if set(counts.by_language[name]) == {"other_language"}][:_LANGUAGES]


def _of_rules(plan: Plan, languages: Sequence[str]) -> Iterator[Threshold]:
    others = sorted({plan.register[name].kind for name in plan.register.names} - {*_WEB})
    scopes: list[tuple[Key, Sequence[Kind], str | None]] = [((), _WEB, None)]
    scopes += [(("languages", name), _WEB, name) for name in languages]
    scopes += [(("kinds", kind), [kind], None) for kind in others]
    for table, kinds, language in scopes:
        for rule in RULES:
            if kinds[0] == "code" or not rule.is_for_code:
                key, value = ("rules", *table, rule.key), plan.recipe.rules.bound(rule, kinds[0], language)
                yield Threshold(key, rule_filtered, rule.name, value, rule.description, kinds, language, rule)


def _of_own_steps(records: Records) -> Iterator[Threshold]:
    plan = records.plan
    for step in plan.pipeline.document_stages:
        if not (isinstance(step, Step) and step.entry and step.decide):
            continue
        signals = [name for name, dtype in records.signals_of(step).items() if dtype.is_numeric()]
        number = next(n for n, entry in enumerate(plan.recipe.steps) if entry is step.entry)
        measured_with = plan.arguments.of(step, step.measure)
        for name, argument in plan.arguments.of(step, step.decide).items():
            if signals and type(argument.key) in (int, float) and name not in measured_with:
                value = argument.load()
                signal = _bounded_signal(plan, step, signals, name, value)
                yield Threshold(("steps", number, name), step, signal, value, step.description.partition("\n")[0])


def _bounded_signal(plan: Plan, step: Step, signals: list[str], parameter: str, value: float) -> str:
    """The one that the step's `bounds` give that value, or else one that the parameter or the verdict's code names."""
    bounded = [key[4:] for key, bound in bounds_of(plan, step, "web", None).items() if bound == value]
    in_code = step.decide.__code__.co_consts if step.decide else ()
    return max(signals, key=lambda name: (name in bounded, name in parameter, name in in_code))


def spread_of(records: Records, threshold: Threshold) -> Spread:
    kinds = {name: records.plan.register[name].kind for name in records.plan.register.names}
    is_judged = pl.col("crawl").is_in([name for name, kind in kinds.items() if kind in threshold.kinds])
    if threshold.language:
        is_judged &= pl.col("language") == threshold.language
    tables = [pl.DataFrame(schema={"value": pl.Float64, "is_kept": pl.Boolean})]
    for batch in records.batches(of=records.spread()):
        fates, values = records.stored(batch, threshold.step, ["fate", threshold.signal])
        rows = records.journeys(batch, ["language"]).with_columns(value=values.cast(pl.Float64), is_kept=fates == KEPT)
        tables.append(rows.filter(is_judged, pl.col("value").is_finite()).select("value", "is_kept").collect())
    table = pl.concat(tables)
    histogram = _histogram(threshold, table["value"])
    counts = (
        {threshold.signal: histogram.count(table["value"].filter(table["is_kept"] == each))} for each in (True, False)
    )
    return Spread(histogram, *map(histogram.heights, counts))


def _histogram(threshold: Threshold, values: pl.Series) -> Histogram:
    """The stage's own, or else one that spans nearly all values and the bound in force."""
    for each in threshold.step.histograms:
        if each.column == threshold.signal:
            return each
    low, middle, high = map(float, np.quantile(values.to_numpy(), [0, 0.5, 0.995]) if len(values) else (0, 0, 0))
    if threshold.value is not None:
        low, high = min(low, threshold.value), max(high, threshold.value)
    if low >= 0 and middle >= 1 and high > BINS * middle / 2:  # Most values would fall into the first bin or two.
        powers = math.floor(math.log10(max(low, 1))), math.ceil(math.log10(high))
        return Histogram(threshold.signal, 10.0 ** powers[0], 10.0 ** powers[1], log=True)
    high = high if high > low else low + 1
    unit = 10.0 ** math.floor(math.log10(high - low))
    return Histogram(threshold.signal, math.floor(low / unit) * unit, math.ceil(high / unit) * unit)


def effect_at(records: Records, threshold: Threshold, value: float) -> Effect:
    trial = Trial(records.plan, with_one_change(records.plan.recipe, threshold.key, value))
    among = _near_the_edge(records, threshold.rule, value) if threshold.rule else None
    return effect_of(records, threshold.step, trial, records.spread(), among)


def _near_the_edge(records: Records, rule: Rule, value: float) -> pl.Expr:
    """A document within both the new bound and all of the rule's present ones is judged as before."""
    plan, rules = records.plan, records.plan.recipe.rules
    kinds = {plan.register[name].kind for name in plan.register.names}
    languages = [None, *plan.summary(language_tagged).by_language]
    present = (
        of(rule, kind, each) for of in (rules.bound, rules.advisory_bound) for kind in kinds for each in languages
    )
    bounds = [value, *(each for each in present if each is not None)]
    return pl.col(rule.name) < max(bounds) if rule.key.startswith("min_") else pl.col(rule.name) > min(bounds)


def recipe_lines(plan: Plan, threshold: Threshold, value: float) -> str:
    """Raises pydantic's ValidationError for a value that the recipe would refuse."""
    with_one_change(plan.recipe, threshold.key, value)
    *tables, name = threshold.key
    if entry := threshold.step.entry:
        given = entry.model_dump(exclude_none=True, exclude={"relative_to"}) | {str(name): value}
        return "[[steps]]\n" + tomli_w.dumps(given).replace("\n[", "\n[steps.")
    # This table lists the languages to keep, so the others have to stand in it too.
    lines: dict[Any, Any] = {**(plan.recipe.language.thresholds if tables[0] == "language" else {}), name: value}
    for table in reversed(tables):
        lines = {str(table): lines}
    return tomli_w.dumps(lines)
