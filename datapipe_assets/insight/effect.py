"""Which documents would come and go if a step decided under another recipe, from the signals that it stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import polars as pl

from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.fates import KEPT, PENDING
from datapipe_assets.insight.format_1 import Format1Plan
from datapipe_assets.insight.records import Position, Records
from datapipe_assets.insight.shown import with_text
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.steps.running import Output, call
from datapipe_assets.steps.step import Step

_EXAMPLES = 3
_USUAL_CHARACTERS_PER_TOKEN, _USUAL_TOKENS = {"zh": 1.5, "ja": 1.5, "ko": 1.5, "*": 4.0}, 1_000
"""For estimates in a home that has tokenized nothing yet."""


@dataclass(kw_only=True)
class Effect:
    gained: int = 0
    """Documents that would pass the stage and do not now. Later stages have yet to judge them."""
    lost: int = 0
    gained_later: int = 0
    """Documents that pass it either way, and that a later stage would now keep, as when a rule's doubt is lifted."""
    lost_later: int = 0
    lost_kept: int = 0
    """Of all those lost, the ones in the finished corpus."""
    lost_pending: int = 0
    """Of all those lost, the ones that later stages have yet to judge."""
    tokens_lost: int = 0
    """Of those in the corpus or pending, as far as they are tokenized."""
    estimated_tokens_lost: int = 0
    """Of the rest of them."""
    estimated_tokens_gained: int = 0
    examples: list[dict[str, Any]] = field(default_factory=list)


class Trial:
    """A plan's stages under another recipe."""

    def __init__(self, plan: Plan, recipe: Recipe) -> None:
        self._plan, self._arguments = plan, type(plan.arguments)(recipe, plan.arguments.resources)
        self._stages: dict[Stage, Stage] = {stage: stage for stage in plan.pipeline.stages}
        for old, new in zip(plan.recipe.steps, recipe.steps, strict=False):
            for step in plan.pipeline.document_stages:
                if isinstance(step, Step) and step.entry is old and old.use == new.use:
                    self._stages[step] = replace(step, entry=new)

    def first_decided_anew(self) -> Step | None:
        """The first step whose verdict it changes, unless it changes what that or an earlier stage measures."""
        for stage in self._plan.pipeline.document_stages:
            if self._changes(stage, stage.functions[0]):
                return None
            if isinstance(stage, Step) and stage.decide and self._changes(stage, stage.decide):
                return stage
        return None

    def decide(self, step: Step, signals: pl.DataFrame, crawl: str) -> pl.DataFrame:
        """The columns of its verdict, with `fate`."""
        assert step.decide
        plan, values = self._plan, self._arguments.values(self._stages[step], step.decide)
        inputs = {each.name: Output(each, plan.manifests(each, crawl), plan.files) for each in step.inputs}
        verdict = call(step, step.decide, signals, values, {"kind": plan.register[crawl].kind, **inputs})
        fate = pl.col("fate") if "fate" in verdict else pl.lit(None, pl.String)
        if "drop" in verdict:
            fate = pl.when("drop").then(pl.lit(step.name)).otherwise(fate)
        return verdict.with_columns(fate=fate.fill_null(KEPT))

    def _changes(self, stage: Stage, function: Any) -> bool:
        return self._plan.arguments.key(stage, function) != self._arguments.key(self._stages[stage], function)


def can_decide_again(plan: Plan, step: Step) -> bool:
    """False if another release ran it, or a stage that weighs its verdict, in another way."""
    present = type(plan.arguments)(plan.recipe, plan.arguments.resources)
    steps = [step, *_dependents(plan, step, list(step.columns))]
    is_same = (plan.arguments.method(each) == present.method(each) for each in steps)
    return not plan.is_outdated or (not isinstance(plan, Format1Plan) and all(is_same))


def effect_of(
    records: Records, step: Step, trial: Trial, chunks: Sequence[Chunk] | None = None, among: pl.Expr | None = None
) -> Effect:
    """`among` is a condition on the step's signals that every document meets whose verdict can change."""
    effect, plan, examples = Effect(), records.plan, []
    for batch in records.batches(of=chunks):
        if (rows := _changed(records, batch, step, trial, pl.lit(True) if among is None else among)).is_empty():
            continue
        known = records.journeys(batch, ["id", "language", "characters", "token_count"]).collect()
        known = known.select("id", "language", "characters", "token_count", last_fate="fate")
        rows = rows.hstack(known[rows["at"]]).join(_sizes(known), "language", "left", nulls_equal=True)
        _add(effect, rows)
        for name, own in (("gained", rows.filter(new_fate=KEPT)), ("lost", rows.filter(fate=KEPT))):
            # Those that the dataset would lose say more than those that a later stage drops anyway.
            telling = own.filter(pl.col("last_fate").is_in([KEPT, PENDING]))
            own = own if telling.is_empty() else telling
            picked = own.sort("at").gather_every(own.height // _EXAMPLES or 1).head(_EXAMPLES)
            examples += [(name, batch[each["chunk"].item()], each) for each in picked.iter_slices(1)]
    for name in ("gained", "lost"):
        for _, chunk, row in [each for each in examples if each[0] == name][:_EXAMPLES]:
            shown = with_text(chunk, row.select("row", "id", "fate", "new_fate"), plan.register[chunk.crawl].kind)
            at = Position(chunk.crawl, chunk.name, row["row"].item())
            effect.examples.append({**shown.drop("row").row(0, named=True), "effect": name, "at": str(at)})
    return effect


def _changed(records: Records, chunks: Sequence[Chunk], step: Step, trial: Trial, among: pl.Expr) -> pl.DataFrame:
    """`chunk`, `row`, its number `at`, `fate`, `new_fate` and `is_later` of each record that comes or goes."""
    places = records.places(chunks).with_row_index("at")
    narrowing = records.stored(chunks, step, ["fate", *among.meta.root_names()])
    places = places.hstack(narrowing).filter(pl.col("fate").is_not_null(), among).select(places.columns)
    found = []
    for crawl, own in groupby(range(len(chunks)), lambda number: chunks[number].crawl):
        if (rows := places.filter(pl.col("chunk").is_in(list(own)))).is_empty():
            continue
        signals = _signals(records, chunks, step, rows["at"])
        verdict = trial.decide(step, signals.drop("fate"), crawl)
        rows = rows.with_columns(signals["fate"], new_fate=verdict["fate"], is_later=False)
        found.append(rows)
        for later in _dependents(records.plan, step, verdict.columns):
            shared = [name for name in later.decided_with if name in verdict.columns]
            differs = pl.any_horizontal(signals[name].ne_missing(verdict[name]) for name in shared)
            reached = records.stored(chunks, later, ["fate"])["fate"].gather(rows["at"]).is_not_null()
            is_open = rows.select(differs & reached & (pl.col("new_fate") == KEPT)).to_series()
            if (again := rows.filter(is_open)).height:
                its = _signals(records, chunks, later, again["at"]).with_columns(verdict.select(shared).filter(is_open))
                new_fates = trial.decide(later, its.drop("fate"), crawl)["fate"]
                found.append(again.with_columns(its["fate"], new_fate=new_fates, is_later=True))
    flips = (pl.col("fate") == KEPT) != (pl.col("new_fate") == KEPT)
    return pl.concat([each.filter(flips) for each in found]) if found else pl.DataFrame()


def _signals(records: Records, chunks: Sequence[Chunk], step: Step, at: pl.Series) -> pl.DataFrame:
    own = ["fate", *records.signals_of(step)]
    earlier = records.plan.pipeline.document_stages
    earlier = earlier[: earlier.index(step)]
    sources = {name: stage for stage in earlier for name in step.decided_with if name in records.signals_of(stage)}
    columns = [records.stored(chunks, stage, [name]) for name, stage in sources.items() if name not in own]
    return pl.concat([records.stored(chunks, step, own), *columns], how="horizontal")[at]


def _dependents(plan: Plan, step: Step, columns: Sequence[str]) -> list[Step]:
    later = plan.pipeline.document_stages[plan.pipeline.document_stages.index(step) + 1 :]
    return [each for each in later if isinstance(each, Step) and each.decide and {*each.decided_with} & {*columns}]


def _sizes(known: pl.DataFrame) -> pl.DataFrame:
    """For each `language`, the `characters_per_token` and `mean_tokens` by which to estimate."""
    tokens, usual = pl.col("token_count").cast(pl.Int64), _USUAL_CHARACTERS_PER_TOKEN
    measured = pl.col("characters").filter(tokens.is_not_null()).sum() / tokens.sum()
    sizes = known.group_by("language").agg(characters_per_token=measured, mean_tokens=tokens.mean())
    return sizes.with_columns(
        pl.col("characters_per_token")
        .fill_nan(None)
        .replace(0, None)
        .fill_null(pl.col("language").replace_strict(usual, default=usual["*"])),
        pl.col("mean_tokens").fill_null(known["token_count"].mean() or _USUAL_TOKENS),
    )


def _add(effect: Effect, rows: pl.DataFrame) -> None:
    estimate = pl.coalesce(pl.col("characters") / pl.col("characters_per_token"), "mean_tokens")
    gained, lost = rows.filter(new_fate=KEPT), rows.filter(fate=KEPT)
    missed = lost.filter(pl.col("last_fate").is_in([KEPT, PENDING]))
    effect.gained += gained.filter(is_later=False).height
    effect.gained_later += gained.filter(is_later=True).height
    effect.lost += lost.filter(is_later=False).height
    effect.lost_later += lost.filter(is_later=True).height
    effect.lost_kept += lost.filter(last_fate=KEPT).height
    effect.lost_pending += lost.filter(last_fate=PENDING).height
    effect.tokens_lost += int(missed["token_count"].cast(pl.Int64).sum())
    effect.estimated_tokens_lost += round(missed.filter(pl.col("token_count").is_null()).select(estimate.sum()).item())
    effect.estimated_tokens_gained += round(gained.select(estimate.sum()).item())
