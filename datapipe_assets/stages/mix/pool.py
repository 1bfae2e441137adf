"""The documents that a dataset can draw on, kept on disk as one narrow table for each chunk."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.loader.index import SPLITS
from datapipe_assets.recipe.dataset import Dataset
from datapipe_assets.stages.mix.draws import id_keys, redraw, uniform

KEPT = "kept"
IS_KEPT = pl.col("fate") == KEPT
IS_TRAINING = IS_KEPT & (pl.col("split") == "train")
_SPLIT_SALT = 1 << 40


class Pool:
    """Takes tables of `row`, `id`, `fate`, `duplicate_of`, `weight`, `split_key`, `group` and `token_count`.

    Gives them back, as often as asked, with each document's `split` and `draw` (its seeded random number).
    """

    def __init__(self, folder: Path, dataset: Dataset, groups: int) -> None:
        self._folder, self._dataset = folder, dataset
        self._chunks = 0
        self._underweight: list[pl.DataFrame] = []
        self.at_hand = np.zeros((groups, 2))
        """Training tokens times weights: a row for each group, of other and of synthetic text."""

    def add(self, documents: pl.DataFrame, is_synthetic: bool) -> None:
        fate = (
            pl.when(~IS_KEPT)
            .then("fate")
            .when(pl.col("group").is_null())
            .then(pl.lit("not_in_mixture"))
            .when(pl.col("token_count") < 2)
            .then(pl.lit("no_tokens"))
            .otherwise("fate")
        )
        table = documents.with_columns(
            fate=fate,
            weight=pl.col("weight").cast(pl.Float64),
            split=choose_splits(documents["split_key"], self._dataset),
            synthetic=pl.lit(int(is_synthetic), pl.UInt8),
            twin=pl.int_range(pl.len(), dtype=pl.UInt32).over("id"),
        )
        training = table.filter(IS_TRAINING)
        tokens = (training["weight"] * training["token_count"]).to_numpy()
        self.at_hand[:, int(is_synthetic)] += np.bincount(training["group"], tokens, len(self.at_hand))
        underweight = table.filter(IS_KEPT, pl.col("weight") < 1)
        if underweight.height:
            places = {"chunk": pl.lit(self._chunks, pl.UInt32), "key": id_keys(underweight["id"])}
            self._underweight.append(underweight.select("row", "split_key", "group", "weight", **places))
        table.write_ipc(self._folder / f"{self._chunks}.arrow")
        self._chunks += 1

    def __iter__(self) -> Iterator[pl.DataFrame]:
        clusters = _favour_one_member(self._underweight) if self._underweight else None
        for chunk in range(self._chunks):
            table = pl.read_ipc(self._folder / f"{chunk}.arrow")
            if clusters is not None:
                start, end = clusters["chunk"].search_sorted(pl.Series([chunk, chunk + 1], dtype=pl.UInt32))
                table = table.update(clusters[start:end].drop("chunk"), on="row")
            # The same record may occur twice, under one id. `twin` tells such documents apart.
            draws = redraw(redraw(id_keys(table["id"]), self._dataset.seed), table["twin"].to_numpy())
            yield table.with_columns(draw=draws)


def choose_splits(split_keys: pl.Series, dataset: Dataset) -> pl.Series:
    """By the key alone, so that a cluster stays together and no seed, mixture or later crawl moves a document."""
    draws = uniform(redraw(split_keys.fill_null(0).to_numpy(), _SPLIT_SALT))
    return pl.Series(SPLITS).gather((draws < dataset.valid_share) + 2 * (draws >= 1 - dataset.test_share))


def _favour_one_member(underweight: list[pl.DataFrame]) -> pl.DataFrame:
    """Moves weight within each soft cluster so that one member is sure to stay. Chance alone could drop them all."""
    cluster = ["split_key", "group"]
    total, place = pl.col("weight").sum().over(cluster), pl.int_range(pl.len(), dtype=pl.UInt32).over(cluster)
    first = total.clip(upper_bound=1)
    weight = pl.when(place == 0).then(first).otherwise((total - first) / (pl.len().over(cluster) - 1))
    members = pl.concat(underweight).sort("key", "chunk", "row")
    return members.select("chunk", "row", weight=weight, twin=place).sort("chunk", "row")
