"""What a file in `assets/` declares."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import polars as pl

from datapipe_assets.commit.gates import COUNTS_ADD_UP, Gate
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.tally import Tally
from datapipe_assets.partitions.partition import Grain, Partition
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.model import ModelResource

if TYPE_CHECKING:
    from datapipe_assets.commit.plan import Plan
    from datapipe_assets.commit.work import Work


@dataclass(frozen=True)
class Column:
    dtype: pl.DataType | type[pl.DataType]
    description: str
    made_from: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Upstream columns by asset name, for column lineage."""


DOCUMENT_COLUMNS = {
    "row": Column(pl.UInt32, "The document's position in its extracted chunk; tables join on it."),
    "id": Column(pl.String, "The document's id, from its record or content."),
    "fate": Column(pl.String, "`kept`, or the reason for which this stage dropped it."),
}


@dataclass(frozen=True)
class Thresholds:
    """How a stage's stored signals decide, which lets `explain` and `preview` answer without running it."""

    keys: str
    """A pattern for the recipe keys that bear on the verdict and not on the signals."""
    bounds: Callable[[Recipe, Kind, str | None], Mapping[str, float | None]]
    """For a kind and language: `min_COLUMN` and `max_COLUMN`, or None where there is no bound."""
    fates: Callable[[pl.DataFrame, Recipe, Kind], pl.Series]
    """From the stage's table, with `language` and `license` beside it."""


@dataclass(frozen=True, eq=False, repr=False)
class Stage:
    compute: Callable[[Work], Tally]
    group: str
    grain: Grain
    version: int
    """Raise it whenever the same input and settings would give other output."""
    columns: Mapping[str, Column]
    inputs: Sequence[Stage] = ()
    settings: Callable[[Recipe], object] = lambda recipe: None
    """All of the recipe that bears on the output."""
    models: Mapping[type[ModelResource], Callable[[Recipe], Sequence[str]]] = field(default_factory=dict)
    """The models and other files that it reads: checksummed, and loaded before any work so that they fail early."""
    gates: Sequence[Gate] = ()
    histograms: Sequence[Histogram] = ()
    thresholds: Thresholds | None = None
    per_document: bool = False
    """It writes a table of fates for each chunk. Every shard stage does."""
    identity: Callable[[Plan, Partition], object] | None = None
    """Stands in for the inputs in the fingerprint, for a stage whose real input lies outside the store."""
    frozen: bool = False
    """Once committed it stays, whatever its inputs do, until its settings change."""

    @property
    def name(self) -> str:
        return self.compute.__name__

    @property
    def description(self) -> str:
        return inspect.getdoc(self.compute) or ""

    def __repr__(self) -> str:
        return self.name


def stage(
    *,
    grain: Grain,
    columns: Mapping[str, Column],
    gates: Sequence[Gate] = (),
    per_document: bool = False,
    **fields: Any,
) -> Callable[[Callable[[Work], Tally]], Stage]:
    """Makes a function into a Stage, whose fields are this decorator's arguments."""
    if per_document := per_document or grain is Grain.SHARD:
        columns, gates = {**DOCUMENT_COLUMNS, **columns}, [COUNTS_ADD_UP, *gates]
    return lambda compute: Stage(
        compute, grain=grain, columns=columns, gates=gates, per_document=per_document, **fields
    )
