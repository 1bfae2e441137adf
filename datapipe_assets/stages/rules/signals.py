import numpy as np
import polars as pl

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.rule_table import SIGNALS
from datapipe_assets.stages.rules.line_counts import count_lines
from datapipe_assets.stages.rules.token_counts import count_tokens
from datapipe_assets.stages.rules.tokens import find_tokens
from datapipe_assets.text.lines import find_lines
from datapipe_assets.text.utf8 import as_utf8


def measure_signals(documents: pl.DataFrame, kind: Kind, remove_lines: bool) -> pl.DataFrame:
    """Every signal, and `removed_lines`, from `text`, `url` and `language`. Code's own signals are null for prose."""
    texts, languages = documents["text"], documents["language"].fill_null("")
    is_chinese = languages == "zh"
    segmented = as_utf8(_with_spaced_words(texts, is_chinese.arg_true()))
    tokens = find_tokens(segmented, is_chinese.to_numpy())
    line_starts = find_lines(segmented).starts.astype(tokens.starts.dtype)
    tokens_by_line = np.diff(np.searchsorted(tokens.starts, line_starts), append=len(tokens.starts))
    filters_lines = (languages == "en") & (remove_lines and kind == "web")
    counts = documents.select("text", "url", characters=pl.col("text").str.len_chars())
    counts = counts.hstack(count_tokens(tokens, languages)).hstack(count_lines(texts, filters_lines, tokens_by_line))
    signals = {
        name: (rule.signal if kind == "code" or set(rule.bounds) != {"code"} else pl.lit(None)).cast(pl.Float64)
        for name, rule in SIGNALS.items()
    }
    return counts.select("removed_lines", **signals)


def _with_spaced_words(texts: pl.Series, chinese: pl.Series) -> pl.Series:
    """The published bounds for Chinese count jieba's words."""
    if chinese.is_empty():
        return texts
    import rjieba

    return texts.clone().scatter(chinese, [" ".join(rjieba.cut(text)) for text in texts.gather(chinese)])
