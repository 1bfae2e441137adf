"""The `step` decorator."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_type_hints, overload

import polars as pl

from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.summary import Counts
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.steps import StepEntry
from datapipe_assets.steps.running import run_step

Function = Callable[..., pl.DataFrame]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Step(Stage[Any]):
    measure: Function
    decide: Function | None = None
    """Gives the verdict from the stored signals, so that a changed threshold measures nothing again."""
    decided_with: Sequence[str] = ()
    """The earlier stages' columns that `decide` reads beside the step's own."""
    bounds: Callable[..., Mapping[str, float | None]] | None = None
    """For `explain`: from a document's language, the `min_COLUMN` and `max_COLUMN` that `decide` applies."""
    count: Callable[..., Counts] | None = None
    """Further counts from a chunk's table, for gates and metadata."""
    measured_with: Sequence[str] = ()
    """The columns that `measure` reads."""
    entry: StepEntry | None = None
    """For a step that a recipe names."""
    user_code: str = ""
    """For such a step, a hash of its code."""

    def __call__(self, documents: pl.DataFrame, *arguments: Any, **named: Any) -> pl.DataFrame:
        """The function itself, for a notebook or a test."""
        return self.measure(documents, *arguments, **named)

    @property
    def functions(self) -> Sequence[Callable]:
        return [function for function in (self.measure, self.decide, self.count) if function]

    @property
    def is_open(self) -> bool:
        return not self.columns


@overload
def step(function: Function, /) -> Step: ...
@overload
def step(*, needs: Sequence[str] = ..., **fields: Any) -> Callable[[Function], Step]: ...
def step(
    function: Function | None = None, /, *, needs: Sequence[str] = ("text",), **fields: Any
) -> Step | Callable[[Function], Step]:
    """Makes a function into a step. It takes a DataFrame with the columns that it `needs`, and returns a row for each.

    A `drop` column drops with the step's name as fate, a `fate` column with that reason, and a `text` column replaces
    the text. Any other column is stored as a signal. Each row's result must follow from that row alone.
    """
    needs = [needs] if isinstance(needs, str) else list(needs)

    def declare(measure: Function) -> Step:
        summary = get_type_hints(fields["count"])["return"] if "count" in fields else Counts
        return Step(
            name=measure.__name__,
            description=inspect.getdoc(measure) or f"The step {measure.__name__}.",
            compute=run_step,
            measure=measure,
            measured_with=needs,
            needs=list(dict.fromkeys([*needs, *fields.get("decided_with", ())])),
            summary=summary,
            grain=Grain.SHARD,
            **{"group": "filter", **fields},
        )

    return declare(function) if function else declare
