"""Sorts documents into a phase's groups, and into the bands of their curves."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import get_args

import numpy as np
import polars as pl

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.mixture import Group, Phase
from datapipe_assets.stages.mix.conditions import fits

OTHER = "(other)"
"""The group of documents that fit none of the recipe's, which cannot take this name."""
NO_BAND = -1
Quantiles = Callable[[int, pl.DataFrame], np.ndarray]
"""From a group's number and some of the documents that it ranks, to their quantiles."""


class Grouping:
    """Bands are numbered through all groups. A group without a curve is one band."""

    def __init__(self, phase: Phase) -> None:
        self.phase, self.groups = phase, _with_implied_groups(phase)
        self.names = [f"{phase.name}/{group.name}" if phase.name else group.name for group in self.groups]
        curves = [group.curve or (1,) for group in self.groups]
        self._first_bands = np.cumsum([0, *map(len, curves)])
        # Each ends with an entry for NO_BAND.
        self.group_of_band = np.append(np.repeat(np.arange(len(curves)), list(map(len, curves))), 0)
        self.epochs_of_band = np.array([*(epochs for curve in curves for epochs in curve), 0], float)

    def names_of(self, bands: np.ndarray) -> pl.Series:
        return pl.Series([*(self.names[number] for number in self.group_of_band[:-1]), None]).gather(bands)

    def candidates(self, documents: pl.DataFrame, source: str, kind: Kind) -> dict[int, np.ndarray]:
        """By group, the documents that meet its conditions and are not taken by an earlier group without quantiles.

        These are the ones that it ranks, so that groups with the same conditions divide one ranking between them.
        """
        takers = {number: group for number, group in enumerate(self.groups) if _takes(group, source, kind)}
        conditions = (fits(group, documents.schema).alias(f"fits {number}") for number, group in takers.items())
        table, is_free, found = documents.with_columns(conditions), np.ones(documents.height, bool), {}
        for number, group in takers.items():
            found[number] = table[f"fits {number}"].to_numpy() & is_free
            if not group.is_ranked:
                is_free &= ~found[number]
        return found

    def bands(self, documents: pl.DataFrame, source: str, kind: Kind, quantiles: Quantiles) -> np.ndarray:
        bands = np.full(documents.height, NO_BAND, np.int32)
        for number, is_candidate in self.candidates(documents, source, kind).items():
            group, rows = self.groups[number], np.flatnonzero(is_candidate & (bands == NO_BAND))
            if not group.is_ranked:
                bands[rows] = self._first_bands[number]
            elif len(rows):
                low, high = group.min_quantile, group.max_quantile
                places = (quantiles(number, documents[rows]) - low) / (high - low)
                inside = (places >= 0) & (places < 1)
                bands[rows[inside]] = self._first_bands[number] + (places[inside] * len(group.curve)).astype(int)
        return bands


def _with_implied_groups(phase: Phase) -> tuple[Group, ...]:
    if not phase.groups:
        return tuple(Group(name=kind, kinds=(kind,)) for kind in get_args(Kind))
    return phase.groups if phase.is_weighted else (*phase.groups, Group.model_construct(name=OTHER))


def _takes(group: Group, source: str, kind: Kind) -> bool:
    is_named = any(fnmatchcase(source.lower(), pattern.lower()) for pattern in group.sources or ["*"])
    return is_named and kind in (group.kinds or [kind])
