"""A filter with a parameter. To run it: datapipe run CRAWL --recipe examples/shouting.toml"""

import polars as pl

from datapipe_assets import step


@step(needs=["text"])
def shouting(documents: pl.DataFrame, limit: float = 0.02) -> pl.DataFrame:
    """Drops pages that shout."""
    share = pl.col("text").str.count_matches("!") / pl.col("text").str.len_chars()
    return documents.select(exclamations=share, drop=share > limit)
