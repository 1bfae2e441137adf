"""The documents that a dataset can draw on, kept on disk as one narrow table for each chunk."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.fates import KEPT
from datapipe_assets.loader.index import SPLITS
from datapipe_assets.recipe.dataset import Dataset
from datapipe_assets.stages.mix.draws import id_keys, redraw, uniform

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
        self._full_weight_tokens = np.zeros((groups, 2))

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
        self._count(self._full_weight_tokens, table.filter(pl.col("weight") >= 1))
        underweight = table.filter(IS_KEPT, pl.col("weight") < 1)
        if underweight.height:
            underweight = underweight.with_columns(
                chunk=pl.lit(self._chunks, pl.UInt32),
                is_copy=pl.col("duplicate_of").is_not_null(),
                key=id_keys(underweight["id"]),
            )
            self._underweight.append(underweight.drop("id", "duplicate_of"))
        table.write_ipc(self._folder / f"{self._chunks}.arrow")
        self._chunks += 1

    @property
    def at_hand(self) -> np.ndarray:
        """Training tokens times weights: a row for each group, of other and of synthetic text."""
        tokens = self._full_weight_tokens.copy()
        if self._soft_clusters is not None:
            self._count(tokens, self._soft_clusters)
        return tokens

    def __iter__(self) -> Iterator[pl.DataFrame]:
        clusters = self._soft_clusters
        for chunk in range(self._chunks):
            table = pl.read_ipc(self._folder / f"{chunk}.arrow")
            if clusters is not None:
                start, end = clusters["chunk"].search_sorted(pl.Series([chunk, chunk + 1], dtype=pl.UInt32))
                table = table.update(clusters[start:end].select("row", "weight", "twin"), on="row")
            # The same record may occur twice, under one id. `twin` tells such documents apart.
            draws = redraw(redraw(id_keys(table["id"]), self._dataset.seed), table["twin"].to_numpy())
            yield table.with_columns(draw=draws)

    @cached_property
    def _soft_clusters(self) -> pl.DataFrame | None:
        """Moves weight within each so that its survivor is sure to stay. Chance alone could drop every member."""
        if not self._underweight:
            return None
        members = pl.concat(self._underweight).sort("is_copy", "key", "chunk", "row")
        weight, place = pl.col("weight"), pl.int_range(pl.len(), dtype=pl.UInt32).over("split_key")
        total, first = weight.sum().over("split_key"), weight.first().over("split_key")
        rest = weight * (total - 1).clip(0) / (total - first)
        return members.with_columns(weight=pl.when(place == 0).then(1.0).otherwise(rest), twin=place).sort(
            "chunk", "row"
        )

    @staticmethod
    def _count(tokens: np.ndarray, table: pl.DataFrame) -> None:
        training = table.filter(IS_TRAINING)
        cells = training["group"].to_numpy(), training["synthetic"].to_numpy()
        np.add.at(tokens, cells, (training["weight"] * training["token_count"]).to_numpy())


def choose_splits(split_keys: pl.Series, dataset: Dataset) -> pl.Series:
    """By the key alone, so that a cluster stays together and no seed, mixture or later crawl moves a document."""
    draws = uniform(redraw(split_keys.fill_null(0).to_numpy(), _SPLIT_SALT))
    return pl.Series(SPLITS).gather((draws < dataset.valid_share) + 2 * (draws >= 1 - dataset.test_share))
