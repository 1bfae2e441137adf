"""Runs a step over a shard's chunks, and measures only the documents that no earlier run has."""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, cast

import polars as pl

from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.files import Files
from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.stage import S, Stage
from datapipe_assets.commit.summary import Counts
from datapipe_assets.commit.work import Work
from datapipe_assets.errors import DatapipeError
from datapipe_assets.fates import KEPT
from datapipe_assets.source_code import PACKAGE
from datapipe_assets.steps.results import checked

if TYPE_CHECKING:
    from datapipe_assets.steps.step import Step

_BASIS = "_basis"
"""A hash of what a row's signals were measured from. While it is the same, they need no measuring again."""
_MEASURED = "_measured"
"""The names of the columns that were measured, as against those of the verdict."""


@dataclass(frozen=True)
class Output(Generic[S]):
    """What a step is handed for a parameter that is named after one of its `inputs`."""

    stage: Stage[S]
    manifests: list[Manifest]
    files: Files

    @property
    def summary(self) -> S:
        return self.stage.summary.total(manifest.summary for manifest in self.manifests)

    def read(self, name: str) -> bytes:
        return self.files.read_bytes(self.manifests[0].files[name])


def run_step(work: Work) -> Counts:
    step, arguments = cast("Step", work.stage), work.plan.arguments
    context = {
        "kind": work.crawl.kind,
        **{each.name: Output(each, work.manifests(each), work.files) for each in step.inputs},
    }
    later = work.plan.pipeline.stages[work.plan.pipeline.stages.index(step) + 1 :]
    taken = {name for stage in later for name, column in stage.columns.items() if not column.internal}
    columns_of: dict[Callable, list[str]] = {}

    def contents(function: Callable) -> list[str]:
        asked_for = (each.name for each in step.inputs if each.name in inspect.signature(function).parameters)
        return [commits.content for name in asked_for for commits in work.inputs[name]]

    def apply(function: Callable, rows: pl.DataFrame) -> pl.DataFrame:
        result = call(step, function, rows, arguments.values(step, function), context)
        if step.is_open:
            result = checked(step, rows, result, taken)
            if columns_of.setdefault(function, result.columns) != result.columns:
                raise DatapipeError(f"The step {step.name} must return the same columns for every batch of documents.")
        return result

    def decide(chunk: Chunk) -> tuple[pl.DataFrame, Counts]:
        rows = work.documents(chunk)
        keys, beside = rows[["row", "id"]], {name: rows[name] for name in step.decided_with}
        rows = rows[_names(step, rows)]  # Polars copies a lone row into each frame, and it may be a whole book.
        table = _measured(work, chunk, family, keys, rows, partial(apply, step.measure))
        if step.decide:
            signals = pl.DataFrame(beside | table.drop("row", "id", _BASIS, _MEASURED).to_dict())
            verdict = apply(step.decide, signals)
            for name in set(verdict.columns) & set(table.columns):
                if not verdict[name].equals(table[name]):
                    raise DatapipeError(f"The step {step.name} writes `{name}` both as a signal and in its verdict.")
            table = table.with_columns(verdict)
        table = table.with_columns(fate=pl.col("fate").fill_null(KEPT) if "fate" in table.columns else pl.lit(KEPT))
        if step.count:
            counted = pl.DataFrame(beside | table.to_dict())
            return table, call(step, step.count, counted, arguments.values(step, step.count), context)
        rewritten = int((table["text"] != rows["text"]).sum()) if "text" in table and "text" in rows else 0
        return table, Counts(edits={"rewritten": rewritten} if rewritten else {})

    family = arguments.key(step, step.measure), work.crawl.kind, contents(step.measure)
    return work.map_chunks(decide, lambda chunk: [contents(function) for function in step.functions], family)


def call(step: Step, function: Callable, first: Any, values: Mapping[str, Any], context: Mapping[str, Any]) -> Any:
    """Calls one of a step's functions with its arguments, and with as much of the context as it asks for."""
    parameters = inspect.signature(function).parameters
    try:
        result = function(first, **values, **{name: value for name, value in context.items() if name in parameters})
        return result.collect() if isinstance(result, pl.LazyFrame) else result
    except (Exception, SystemExit) as error:
        if step.entry is None:
            raise
        raise DatapipeError(f"The step {step.name} raised an error.\n{user_traceback(error)}") from None


def user_traceback(error: BaseException) -> str:
    """Without our own frames, and redacted, since its message may quote a document."""
    from datapipe_assets.stages.scrub import redact

    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith((str(PACKAGE), "<frozen"))]
    message = redact(pl.Series(["".join(traceback.format_exception_only(error))[:3000]]))[0][:1000]
    return "".join(["Traceback (most recent call last):\n", *traceback.format_list(own[:12]), message]).rstrip()


def _names(step: Step, rows: pl.DataFrame) -> list[str]:
    """The columns of `rows` that the step measures from."""
    spellings = ((need.replace(".", "_"), need.rpartition(".")[2]) for need in step.measured_with)
    return [full if full in rows.columns else short for full, short in spellings] or ["id"]


def _measured(
    work: Work,
    chunk: Chunk,
    family: object,
    keys: pl.DataFrame,
    rows: pl.DataFrame,
    measure: Callable[[pl.DataFrame], pl.DataFrame],
) -> pl.DataFrame:
    """`keys` has the `row` and `id` of each of the `rows` that are measured from."""
    missing, found = keys.with_columns(rows.hash_rows().alias(_BASIS)), []
    for receipt in work.earlier((chunk.name, family)):
        table = work.files.read(receipt.tables[chunk.name])
        if table.height:
            known = table.select("row", "id", _BASIS, *table[_MEASURED][0].splitlines())
            found.append(known.join(missing, ["row", "id", _BASIS], "semi"))
            missing = missing.join(known, ["row", "id", _BASIS], "anti", maintain_order="left")
        if missing.is_empty():
            break
    if missing.height:
        found.append(
            missing.hstack(measure(rows.filter(keys["row"].is_in(missing["row"].implode())) if found else rows))
        )
    table = found[0] if len(found) == 1 else pl.concat(found, how="diagonal_relaxed").sort("row")
    return table.with_columns(pl.lit("\n".join(table.columns[3:])).alias(_MEASURED))
