"""Conditions on records, and the records that meet them. Every figure of the report is the size of one such set."""

import re
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import quote, unquote

import polars as pl
from pydantic import BaseModel, Field, FiniteFloat

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.mixture import mixture
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.stage import Stage
from datapipe_assets.errors import DatapipeError
from datapipe_assets.fates import KEPT, PENDING
from datapipe_assets.insight.alignment import REPEATED_SENTENCE
from datapipe_assets.insight.records import Records
from datapipe_assets.insight.search import shown_urls
from datapipe_assets.insight.shown import redacted
from datapipe_assets.text.urls import split_url

DROPPED = "dropped"
"""As a query's fate, it stands for every reason."""
NONE = "(none)"
"""As a language, topic or format, it stands for having none."""
Text = Annotated[str, Field(max_length=2_000)]
_EQUAL = ("crawl", "language", "topic", "format", "split", "duplicate_of")


class Query(BaseModel, frozen=True, extra="forbid"):
    url: Text = ""
    """A domain with its subdomains, a part of a URL, or an id."""
    words: Annotated[str, Field(max_length=200)] = ""
    """Looked for in the text, which `matching` does not read."""
    crawl: Text = ""
    stage: Text = ""
    """Those that reached it. The fate and the signals are then that stage's own."""
    fate: Text = ""
    language: Text = ""
    topic: Text = ""
    format: Text = ""
    score: Text = ""
    """The numeric signal that `min` and `below` bound."""
    min: FiniteFloat | None = None
    below: FiniteFloat | None = None
    host: Text = ""
    split: Text = ""
    group: Text = ""
    """Those with a copy in this group of the mixture."""
    duplicate_of: Text = ""
    edit: Text = ""
    """Those that `stage` edited for this cause."""

    def check(self, records: Records) -> None:
        plan, stages = records.plan, records.plan.pipeline.document_stages
        fates = {fate for stage in stages for each in plan.manifests(stage) for fate in each.summary.get("fates", ())}
        known = {
            "crawl": plan.register.names,
            "stage": [stage.name for stage in stages],
            "fate": sorted({KEPT, DROPPED, PENDING, *fates}),
            "score": scores_in(records),
        }
        for name, choices in known.items():
            if (value := getattr(self, name)) and value not in choices:
                raise DatapipeError(f"No document has the {name} “{value}”. There are: {', '.join(choices) or 'none'}.")
        if not self.score and (self.min, self.below) != (None, None):
            raise DatapipeError("Choose the score that is to lie within these bounds.")
        if self.edit and not self.stage:
            raise DatapipeError("An `edit` needs the `stage` that made it.")


def scores_in(records: Records) -> list[str]:
    return sorted(name for name, dtype in records.columns.items() if dtype.is_numeric() and name != "offset")


def matching(records: Records, chunks: Sequence[Chunk], query: Query) -> pl.DataFrame:
    """`chunk`, `row`, `fate`, `stage`, `tokens`, `packed_tokens` and `edits`."""
    stage = records.plan.pipeline[query.stage] if query.stage else None
    equal = {name: value for name in _EQUAL if (value := getattr(query, name))}
    names = list(dict.fromkeys([*equal, query.score]))
    table = records.journeys(chunks, ["token_count", "copies", *names])
    conditions = [_has_fate(records, chunks, stage, query.fate)]
    own = pl.DataFrame()
    if stage:
        own = records.stored(chunks, stage, [name for name in names if name in records.signals_of(stage)])

    def column(name: str) -> pl.Expr:
        return pl.lit(own[name]) if name in own else pl.col(name)

    conditions += [column(name).cast(pl.String).fill_null(NONE) == value for name, value in equal.items()]
    if query.score:
        score = column(query.score).cast(pl.Float64)
        conditions.append(score.is_not_null() if query.min is None else score >= query.min)
        conditions.append(pl.lit(True) if query.below is None else score < query.below)
    if query.url:
        conditions.append(_is_at(records, chunks, query.url))
    if query.host:
        conditions.append(pl.lit(shown_urls(records, chunks)["host"]) == query.host)
    copies = _copies_in(records, chunks, query.group) if query.group else pl.col("copies")
    edits = _edits(records, chunks, stage, query.edit) if stage and query.edit else pl.lit(0)
    if query.group:
        conditions.append(copies > 0)
    if query.edit:
        conditions.append(edits > 0)
    tokens = pl.col("token_count").cast(pl.Int64)
    table = table.with_columns(tokens=tokens, packed_tokens=tokens * copies, edits=edits.cast(pl.Int64))
    return (
        table.filter(conditions).select("chunk", "row", "fate", "stage", "tokens", "packed_tokens", "edits").collect()
    )


def _has_fate(records: Records, chunks: Sequence[Chunk], stage: Stage | None, wanted: str) -> pl.Expr:
    fate = pl.col("fate")
    if stage and wanted == PENDING:
        return (fate == PENDING) & (pl.col("stage") == stage.name)
    if stage:
        fate = pl.lit(records.stored(chunks, stage, ["fate"])["fate"])
    if wanted == DROPPED:
        return ~fate.is_in([KEPT, PENDING])
    return fate == wanted if wanted else fate.is_not_null()


def _is_at(records: Records, chunks: Sequence[Chunk], name: str) -> pl.Expr:
    if re.fullmatch("[0-9a-fA-F]{32}", name):
        is_named = pl.lit(records.stored(chunks, extracted, ["id"])["id"]) == name.lower()
    else:
        is_named = pl.lit(False)
    source_ids = records.remembered(
        "shown_source_ids", chunks, lambda: redacted(records.stored(chunks, extracted, ["source_id"]))
    )
    is_named |= pl.lit(source_ids["source_id"]) == name
    url, host = map(pl.lit, shown_urls(records, chunks))
    part = re.sub(r"^(?:\w+://)?(?:www\.)?|#.*", "", name, flags=re.IGNORECASE).rstrip("/") or name
    spellings = {part, unquote(part), quote(part, safe="/?&=%:")}
    is_within = url.str.contains("(?i)" + "|".join(map(pl.escape_regex, sorted(spellings))))
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)+", part):
        return is_named | is_within
    domains = {part.lower(), split_url(part)[0]}
    is_on_domain = pl.any_horizontal((host == each) | host.str.ends_with(f".{each}") for each in domains)
    # What looks like a domain may be the name of a file.
    is_file = url.str.ends_with(f"/{part}") | (url == part)
    return is_named | is_on_domain | is_file


def _copies_in(records: Records, chunks: Sequence[Chunk], group: str) -> pl.Expr:
    in_groups = pl.lit(records.stored(chunks, mixture, ["groups"])["groups"]).list.count_matches(group)
    # Format 1 had one group for all copies.
    only_group = pl.lit(records.journeys(chunks, ["group"]).select("group").collect()["group"])
    return pl.coalesce(in_groups, (only_group == group) * pl.col("copies"))


def _edits(records: Records, chunks: Sequence[Chunk], stage: Stage, cause: str) -> pl.Expr:
    def stored(name: str) -> pl.Expr:
        return pl.lit(records.stored(chunks, stage, [name])[name])

    if cause.startswith("redacted_") and cause in stage.columns:
        return stored(cause)
    if cause == REPEATED_SENTENCE and "removed_spans" in stage.columns:
        return stored("removed_spans").list.len() // 2
    if "removal_causes" in stage.columns:
        return stored("removal_causes").list.count_matches(cause)
    raise DatapipeError(f"The stage {stage} keeps no count of “{cause}” for each document.")
