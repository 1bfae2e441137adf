"""What is left of a document once its repeated lines and recurring passages are out."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.stages.dedup.passages import RUN_SENTENCES, find_sentences
from datapipe_assets.stages.dedup.recurring import Level, numbered
from datapipe_assets.text.edits import edited
from datapipe_assets.text.lines import find_lines
from datapipe_assets.text.utf8 import as_utf8

# A book repeats short lines on purpose: a speaker's name, a refrain, "Yes, sir."
_FEWEST_WORDS = {"web": 3, "synthetic": 3, "wiki": 6}
_FEWEST_WORDS_ELSEWHERE = 30
_CAUSES = {"templates": "site_template", "paragraphs": "repeated_paragraph"}


def with_removals(
    documents: pl.DataFrame, passages: Mapping[Level, pl.DataFrame], kind: Kind, remove_repeats: bool
) -> pl.DataFrame:
    """Gives `removed_lines`, `removal_causes`, `removed_spans` and any `characters_left` in the place of `text`."""
    spans = pl.DataFrame(schema={"row": pl.UInt32, "removed_spans": pl.List(pl.UInt32)})
    if len(passages.get("sentence_runs", ())):
        spans = _sentence_spans(documents, passages["sentence_runs"])
    texts, documents = documents["text"], documents[[name for name in documents.columns if name != "text"]]
    found = {_CAUSES[level]: table for level, table in passages.items() if level in _CAUSES}
    found["repeated_line"] = _repeated_lines(documents if remove_repeats else documents.clear(), kind)
    lines = pl.concat(table.select("row", "number", cause=pl.lit(cause)) for cause, table in found.items())
    lines = lines.unique(["row", "number"], keep="first", maintain_order=True).sort("row", "number")
    for more in (lines.group_by("row").agg(removed_lines="number", removal_causes="cause"), spans):
        documents = documents.join(more, "row", "left", maintain_order="left")
    documents = documents.with_columns(pl.col("removed_lines", "removal_causes", "removed_spans").fill_null([]))
    is_cut = documents["removed_lines"].list.len() + documents["removed_spans"].list.len() > 0
    cut = documents.filter(is_cut)
    left = cut.select("row", characters_left=edited(texts.filter(is_cut), cut).str.len_chars())
    return documents.join(left, "row", "left", maintain_order="left")


def _repeated_lines(signatures: pl.DataFrame, kind: Kind) -> pl.DataFrame:
    """`row` and `number` of each line that its document has had before."""
    lines = numbered(signatures, "line_hashes")
    long_enough = lines.filter(pl.col("line_words") >= _FEWEST_WORDS.get(kind, _FEWEST_WORDS_ELSEWHERE))
    return long_enough.filter(~(pl.col("key") + pl.col("row")).is_first_distinct()).select("row", "number")


def _sentence_spans(documents: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """`row` and `removed_spans` for the runs that `row` and `number` name, from `text` and `line_hashes`."""
    documents = documents.join(runs, "row", "semi", maintain_order="left")
    texts = as_utf8(documents["text"])
    sentences = find_sentences(texts, find_lines(texts), documents["line_hashes"].explode().to_numpy() != 0)
    firsts = sentences.offsets[np.searchsorted(documents["row"].to_numpy(), runs["row"].to_numpy())]
    removed = np.unique((firsts + runs["number"].to_numpy())[:, None] + np.arange(RUN_SENTENCES))
    owners = np.searchsorted(sentences.offsets, removed, "right") - 1
    bounds = np.stack([sentences.starts[removed], sentences.ends[removed]], 1) - texts.offsets[owners, None]
    spans = pl.DataFrame({"row": documents["row"].gather(np.repeat(owners, 2)), "removed_spans": bounds.ravel()})
    return spans.group_by("row").agg(pl.col("removed_spans").cast(pl.UInt32))
