"""Documents for people to look at. Whatever the recipe says of PII, they are redacted."""

from typing import Any

import polars as pl

from datapipe_assets.commit.chunks import Chunk, chunks_of
from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.fates import KEPT
from datapipe_assets.stages.scrub import redact

_FIRST_ROWS, _MOST_SAMPLES = 200, 6


def snippets(texts: pl.Series, characters: int = 200) -> pl.Series:
    """Each text's start on one line. It is cut after redaction, since half an address would not be recognised."""
    redacted = redact(texts.cast(pl.String).fill_null("").str.head(characters + 4_000))
    return redacted.str.head(characters).str.replace_all(r"\s+", " ")


def with_text(chunk: Chunk, rows: pl.DataFrame, characters: int = 200) -> pl.DataFrame:
    """Adds `url` and a snippet of `text` to some of a chunk's rows."""
    first = chunk.plan.files.scan(chunk.files[chunk.plan.stage("extracted")]).head(
        int(rows["row"].to_numpy().max(initial=0)) + 1
    )
    found = rows.drop("url", "text", strict=False).join(
        first.select("row", "url", "text").collect(), "row", maintain_order="left"
    )
    return found.with_columns(text=snippets(found["text"], characters))


def samples_of(plan: Plan, stage: Stage, manifest: Manifest) -> list[dict[str, Any]]:
    """One document for each of the first few fates. A stage that drops nothing has nothing of its own to show."""
    if manifest.shard is None or (stage.name != "extracted" and set(manifest.tally.get("fates", ())) <= {KEPT}):
        return []
    first = plan.stage("extracted")
    for chunk in chunks_of(plan, {first: plan.require(first, manifest.partition), stage: [manifest]})[:1]:
        fates = plan.files.scan(chunk.files[stage]).select("row", "id", "fate").head(_FIRST_ROWS).collect()
        rows = fates.unique("fate", keep="first", maintain_order=True).head(_MOST_SAMPLES)
        # One column, since the UI would squeeze the text to make room for long URLs.
        document = pl.concat_str("text", pl.lit("—"), "url", "id", separator=" ", ignore_nulls=True)
        return with_text(chunk, rows).select("fate", document=document).to_dicts()
    return []
