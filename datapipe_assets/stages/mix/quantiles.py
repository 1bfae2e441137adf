"""Quantiles by tokens, from tallies that add up over shards: the tokens at each level of score in each ranking."""

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.mixture import Group
from datapipe_assets.stages.mix.conditions import score, stratum
from datapipe_assets.stages.mix.draws import id_keys, redraw, uniform

_LEVEL_BITS = 21
"""Of a score as a float32, which tells apart scores that differ by one part in 4,096."""
_MOST_RANKINGS = 10_000
_TIE_SALT = 1 << 41


def level_keys(documents: pl.DataFrame, group: Group, name: str) -> np.ndarray:
    """A hash of each document's ranking, followed by bits that sort as its score does."""
    table = documents.with_columns(_score=score(group, documents.schema), _stratum=stratum(group, documents.schema))
    rankings = {each: xxh3_64_intdigest(f"{name}{each}".encode()) >> _LEVEL_BITS for each in table["_stratum"].unique()}
    bits = (table["_score"].to_numpy() + np.float32(0)).view(np.uint32)  # Adding 0 turns -0 into 0.
    levels = np.where(bits >> 31, ~bits, bits | 1 << 31) >> (32 - _LEVEL_BITS)
    return table["_stratum"].replace_strict(rankings, return_dtype=pl.UInt64).to_numpy() << _LEVEL_BITS | levels


def refuse_too_many_rankings(tally: pl.DataFrame) -> None:
    if (tally["key"] // (1 << _LEVEL_BITS)).n_unique() > _MOST_RANKINGS:
        raise DatapipeError(
            f"The columns in the mixture's `within` have over {_MOST_RANKINGS:,} different values. "
            "Name columns with few, such as `topic` or `language`."
        )


def quantile_table(tally: pl.DataFrame) -> pl.DataFrame:
    """From the `tokens` at each `key`, in order, to the share of its ranking that lies `below` and `at` it."""
    ranking, tokens = pl.col("key") // (1 << _LEVEL_BITS), pl.col("tokens")
    shares = {"below": (tokens.cum_sum() - tokens) / tokens.sum(), "at": tokens / tokens.sum()}
    return tally.select("key", **{name: share.over(ranking) for name, share in shares.items()})


def quantiles_of(documents: pl.DataFrame, group: Group, name: str, table: pl.DataFrame) -> np.ndarray:
    """Documents of one level are spread over its share at random, so that a coarse score still divides evenly."""
    levels = table[np.searchsorted(table["key"].to_numpy(), level_keys(documents, group, name))]
    return (levels["below"] + levels["at"] * random_quantiles(documents)).to_numpy().clip(max=1 - 1e-12)


def random_quantiles(documents: pl.DataFrame) -> np.ndarray:
    return uniform(redraw(id_keys(documents["id"]), _TIE_SALT))
