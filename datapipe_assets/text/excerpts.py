"""A bounded stand-in for a long text, so that a model's cost does not grow with a document."""

import polars as pl


def excerpts(texts: pl.Series, size: int, pieces: int = 4) -> pl.Series:
    """About `size` bytes of each text, from its opening and evenly spread places. Short texts stay whole."""
    text, length = pl.col("text"), pl.col("length")
    width = (length * size // (text.str.len_bytes().clip(1) * pieces)).clip(1)
    starts = [length * piece // pieces for piece in range(pieces)]
    joined = pl.concat_str([text.str.slice(start, width) for start in starts], separator="\n")
    frame = texts.cast(pl.String).fill_null("").to_frame("text")
    frame = frame.with_columns(length=text.str.len_chars().cast(pl.Int64))
    return frame.select(pl.when(text.str.len_bytes() > size).then(joined).otherwise(text).alias("text")).to_series()
