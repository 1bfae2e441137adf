"""What is left of a document once its repeated lines and recurring passages are out."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.stages.dedup.passages import RUN_SENTENCES, find_sentences
from datapipe_assets.stages.dedup.recurring import Level, numbered
from datapipe_assets.text.lines import find_lines, without_lines
from datapipe_assets.text.utf8 import as_utf8

# A book repeats short lines on purpose: a speaker's name, a refrain, "Yes, sir."
_FEWEST_WORDS = {"web": 3, "synthetic": 3, "wiki": 6}
_FEWEST_WORDS_ELSEWHERE = 30


def with_removals(
    documents: pl.DataFrame, passages: Mapping[Level, pl.DataFrame], kind: Kind, remove_repeats: bool
) -> pl.DataFrame:
    """Extends `removed_lines`, and adds `removed_spans` and, where these take anything more, `characters_left`."""
    lines = [table.select("row", "number") for level, table in passages.items() if level != "sentence_runs"]
    lines.append(_repeated_lines(documents if remove_repeats else documents.clear(), kind))
    spans = pl.DataFrame(schema={"row": pl.UInt32, "removed_spans": pl.List(pl.UInt32)})
    if len(passages.get("sentence_runs", ())):
        spans = _sentence_spans(documents, passages["sentence_runs"])
    for more in (pl.concat(lines).group_by("row").agg(more_lines="number"), spans):
        documents = documents.join(more, "row", "left", maintain_order="left")
    documents = documents.with_columns(
        pl.col("removed_lines").list.set_union(pl.col("more_lines").fill_null([])).list.sort(),
        pl.col("removed_spans").fill_null([]),
    )
    cut = documents.filter(pl.col("more_lines").is_not_null() | (pl.col("removed_spans").list.len() > 0))
    left = cut.select("row", characters_left=trimmed(cut).str.len_chars())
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


def trimmed(documents: pl.DataFrame) -> pl.Series:
    """`text` less its `removed_spans`, which are starts and ends in bytes, and its `removed_lines`."""
    texts, touched = documents["text"], (documents["removed_spans"].list.len() > 0).arg_true()
    if len(touched):
        kept = [_without_spans(*row) for row in documents.select("text", "removed_spans")[touched].iter_rows()]
        texts = texts.clone().scatter(touched, pl.Series(kept).str.replace_all(r"(?m) +$", ""))
        texts = without_lines(texts, documents["removed_lines"])
        return texts.scatter(touched, texts[touched].str.replace_all(r"\n{3,}", "\n\n").str.strip_chars("\n"))
    return without_lines(texts, documents["removed_lines"])


def _without_spans(text: str, bounds: list[int]) -> str:
    data = text.encode()
    return b"".join(
        data[start:end] for start, end in zip([0, *bounds[1::2]], [*bounds[::2], None], strict=True)
    ).decode()
