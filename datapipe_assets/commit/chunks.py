"""A chunk is a bounded run of one input's documents. Each stage keeps a table for it, joined on `row`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO

import numpy as np
import polars as pl

from datapipe_assets.commit.files import Files
from datapipe_assets.commit.manifest import Manifest, Table
from datapipe_assets.commit.stage import Stage
from datapipe_assets.errors import DatapipeError
from datapipe_assets.fates import KEPT
from datapipe_assets.text.edits import EDITS, edited


@dataclass(eq=False)
class Chunk:
    files: Files
    crawl: str
    name: str
    shard: int
    tables: dict[Stage, Table] = field(default_factory=dict)
    """In the pipeline's order."""
    extra_columns: dict[Stage, Mapping[str, str]] = field(default_factory=dict)

    @property
    def alive(self) -> int:
        """How many documents have passed all its stages."""
        return self.tables[self._last].kept

    def schema(self, stage: Stage) -> dict[str, pl.DataType]:
        return {**stage.schema, **{name: type_from(text) for name, text in self.extra_columns[stage].items()}}

    def table(self, stage: Stage, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """One stage's rows, dropped documents included."""
        schema = self.schema(stage)
        return self.files.read(self.tables[stage], {name: schema[name] for name in columns or schema})

    def provider(self, column: str) -> Stage | None:
        """The last stage that wrote a column which users see."""
        for stage in reversed(self.tables):
            declared = stage.all_columns.get(column)
            if (declared and not declared.internal) or column in self.extra_columns[stage]:
                return stage
        return None

    def read(self, needs: Sequence[str]) -> pl.DataFrame:
        """`row`, `id` and these columns of the documents that are alive, with all edits made to `text`.

        `STAGE.COLUMN` is that stage's own column. It comes as `COLUMN`, or as `STAGE_COLUMN` if both are needed.
        """
        sources = {need: self._source(need) for need in needs if need != "id"}
        editors = self.editors(sources["text"][0]) if "text" in sources else []
        wanted: dict[Stage, list[str]] = {self._last: ["id", "fate"]}
        for stage, column in [*sources.values(), *((each, name) for each in editors for name in EDITS)]:
            if column in self.schema(stage):
                wanted.setdefault(stage, []).append(column)
        tables = {stage: self.table(stage, ["row", *columns]) for stage, columns in wanted.items()}
        alive = tables[self._last][["row", "id"]].filter(tables[self._last]["fate"] == KEPT)
        tables = {stage: at_rows(table, alive["row"]) for stage, table in tables.items()}
        found = {
            need.replace(".", "_") if column in needs else column: tables[stage][column]
            for need, (stage, column) in sources.items()
        }
        for editor in editors:
            found["text"] = edited(found["text"], tables[editor])
        return alive.with_columns(**found)

    def editors(self, after: Stage) -> list[Stage]:
        stages = list(self.tables)
        return [stage for stage in stages[stages.index(after) + 1 :] if "removed_lines" in self.schema(stage)]

    @property
    def _last(self) -> Stage:
        return next(reversed(self.tables))

    def _source(self, need: str) -> tuple[Stage, str]:
        name, _, column = need.rpartition(".")
        stage = next(each for each in self.tables if each.name == name) if name else self.provider(column)
        if stage is None:
            raise DatapipeError(f"No earlier stage or step writes the column `{column}`.")
        return stage, column


def chunks_of(files: Files, manifests: Mapping[Stage, Iterable[Manifest]]) -> list[Chunk]:
    """Gathers each chunk's tables from the manifests of several stages. The chunks are in order of crawl and name."""
    chunks: dict[tuple[str, str], Chunk] = {}
    for stage, commits in manifests.items():
        for manifest in commits:
            crawl, shard = manifest.partition.crawl or "", manifest.partition.shard or 0
            for name, table in files.tables(manifest).items():
                if (crawl, name) not in chunks:
                    chunks[crawl, name] = Chunk(files, crawl, name, shard)
                chunks[crawl, name].tables[stage] = table
                chunks[crawl, name].extra_columns[stage] = manifest.extra_columns
    return [chunks[key] for key in sorted(chunks)]


def at_rows(table: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """The table's entries for some of its rows. Both are in order."""
    return table if table.height == len(rows) else table[np.searchsorted(table["row"].to_numpy(), rows.to_numpy())]


def type_text(dtype: pl.DataType) -> str:
    """A type as an empty Arrow stream, in hex."""
    return pl.DataFrame(schema={"": dtype}).write_ipc_stream(None).getvalue().hex()


@cache
def type_from(text: str) -> pl.DataType:
    return pl.read_ipc_stream(BytesIO(bytes.fromhex(text))).dtypes[0]
