"""What a stage declares."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar, get_type_hints

import polars as pl

from datapipe_assets.commit.gates import COUNTS_ADD_UP, Gate
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.summary import Counts, Summary
from datapipe_assets.partitions.partition import Grain, Partition

if TYPE_CHECKING:
    from datapipe_assets.commit.plan import Plan

S = TypeVar("S", bound=Summary, covariant=True)


@dataclass(frozen=True)
class Column:
    dtype: pl.DataType | type[pl.DataType]
    description: str
    internal: bool = False
    """Users never see it, and a later stage asks for it as `STAGE.COLUMN`."""


DOCUMENT_COLUMNS = {
    "row": Column(pl.UInt32, "The document's position in its chunk; tables join on it.", internal=True),
    "id": Column(pl.String, "The document's id, from its record or content."),
    "fate": Column(pl.String, "`kept`, or the reason for which this stage dropped it.", internal=True),
}
EDIT_COLUMNS = {
    "removed_lines": Column(pl.List(pl.UInt32), "The numbers of the lines that this stage takes out.", internal=True),
    "removal_causes": Column(pl.List(pl.String), "Why each of those lines goes.", internal=True),
}
"""A stage with these edits the text without storing it again. Later stages read `text` with the edits made."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Stage(Generic[S]):
    name: str
    description: str
    compute: Callable[..., S]
    """Takes a `Work`, and its settings and models by name."""
    summary: type[S]
    grain: Grain
    group: str
    section: str | Sequence[str] = ()
    """The recipe's tables whose keys fill its parameters. A parameter may also be named after a whole table."""
    inputs: Sequence[Stage] = ()
    needs: Sequence[str] | Callable[[Any], Sequence[str]] = ()
    """The columns that it reads of the documents that are still alive, or a function of the recipe that names them."""
    waits_for: Sequence[Stage] = ()
    """Stages whose gates must have passed, though it reads nothing of theirs."""
    external: Callable[[Plan, Partition], Any] | None = None
    """Describes any input that is no other stage's output, for the fingerprint and as `Work.external`."""
    frozen: Callable[[Plan], str] | None = None
    """Gives the fingerprint of a stage that is meant to outlast changes to its inputs and code."""
    by_crawl: bool = False
    """Its output is an exchange for each crawl, so a crawl's later stages run again only if its own has changed."""
    columns: Mapping[str, Column] = field(default_factory=dict)
    drops: bool = True
    """False for a stage that only adds columns, so that it can be left out when nothing needs them."""
    gates: Sequence[Gate] = ()
    crawl_gates: Sequence[Gate] = ()
    """Gates on rates. They judge a whole crawl, so that the number of shards has no say."""
    histograms: Sequence[Histogram] = ()

    @property
    def functions(self) -> Sequence[Callable]:
        """Those whose code and arguments make up its fingerprint."""
        return [self.compute]

    @property
    def per_document(self) -> bool:
        return issubclass(self.summary, Counts)

    @property
    def is_open(self) -> bool:
        """Whether its columns are known only once it has run."""
        return False

    @cached_property
    def all_columns(self) -> dict[str, Column]:
        return {**DOCUMENT_COLUMNS, **self.columns} if self.per_document else dict(self.columns)

    @cached_property
    def schema(self) -> pl.Schema:
        return pl.Schema({name: column.dtype for name, column in self.all_columns.items()})

    @cached_property
    def all_gates(self) -> list[Gate]:
        return [COUNTS_ADD_UP, *self.gates] if self.per_document else list(self.gates)

    def __repr__(self) -> str:
        return self.name


def stage(**fields: Any) -> Callable[[Callable[..., S]], Stage[S]]:
    """Makes a function into a Stage. One that returns `Counts` stores a row for each document."""

    def declare(compute: Callable[..., S]) -> Stage[S]:
        summary, description = get_type_hints(compute)["return"], inspect.getdoc(compute) or ""
        return Stage(name=compute.__name__, description=description, compute=compute, summary=summary, **fields)

    return declare
