"""A chunk is a bounded run of one input file's documents. Each stage keeps a table for it, joined on `row`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from datapipe_assets.commit.manifest import Manifest, StoredFile
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.tally import Tally, count_values
from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.kinds import Kind

_PREFIX = "chunks/"
_BASIS = "basis"
"""A hash of what a row's signals were measured from. While it is the same, they need no measuring again."""
_MEASURED = "measured_columns"


@dataclass(eq=False)
class Chunk:
    plan: Plan
    crawl: str
    name: str
    shard: int | None
    files: dict[Stage, StoredFile] = field(default_factory=dict)
    earlier_tables: Callable[[], Iterable[pl.DataFrame]] = tuple
    _measured: pl.DataFrame | None = None

    @property
    def kind(self) -> Kind:
        return self.plan.crawl(self.crawl).kind

    @property
    def documents(self) -> int:
        """How many the last of its stages kept."""
        return min(file.kept or 0 for file in self.files.values())

    def table(self, stage: Stage, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """One stage's table, dropped documents included."""
        return self.plan.files.read(self.files[stage], columns)

    def rows(self, columns: Mapping[Stage, Sequence[str]]) -> pl.DataFrame:
        """`row`, `id` and the given columns of the documents that all these stages kept, in order of `row`."""
        joined = None
        for stage, names in columns.items():
            wanted = list(dict.fromkeys(["row", *(["id"] if joined is None else []), *names]))
            kept = self.table(stage, [*wanted, "fate"]).filter(pl.col("fate") == KEPT).select(wanted)
            joined = kept if joined is None else joined.join(kept, on="row", maintain_order="left")
        assert joined is not None
        return joined

    def measure(self, rows: pl.DataFrame, measure: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        """`row`, `id` and `measure`'s columns, which it gives in the order of its rows, each from that row alone.

        It sees only rows that no earlier run has measured. Call this once a chunk, and store its columns unchanged.
        """
        missing = rows.with_columns(rows.hash_rows().alias(_BASIS))
        found = []
        for table in self.earlier_tables():
            if _BASIS in table.columns and table.height:
                known = table.select("row", "id", _BASIS, *table[_MEASURED][0].split())
                found.append(known.join(missing, on=["row", _BASIS], how="semi"))
                missing = missing.join(known, on=["row", _BASIS], how="anti", maintain_order="left")
            if missing.is_empty():
                break
        if missing.height or not found:
            signals = measure(missing.drop(_BASIS)).drop("row", "id", strict=False)
            found.append(missing.select("row", "id", _BASIS).hstack(signals))
        self._measured = found[0] if len(found) == 1 else pl.concat(found, how="vertical_relaxed")
        self._measured = self._measured.sort("row")
        return self._measured.drop(_BASIS)

    def with_basis(self, table: pl.DataFrame) -> pl.DataFrame:
        """Adds what a later run needs in order to take its signals from this table."""
        # Let go of here, or a shard's list of chunks would hold all their text and tokens.
        measured, self._measured = self._measured, None
        if measured is None:
            return table
        signals = measured.drop(_BASIS)
        if not table.select(signals.columns).equals(signals):
            raise ValueError("A stage must store the rows and columns of `Chunk.measure` unchanged.")
        return table.with_columns(measured[_BASIS], pl.lit(" ".join(signals.columns[2:])).alias(_MEASURED))

    def count_by_language(self, table: pl.DataFrame) -> Tally:
        tagged = next((stage for stage in self.files if "language" in stage.columns), None)
        if tagged is None:
            return {}
        fates = table.select("row", "fate").join(self.table(tagged, ["row", "language"]), on="row")
        tally: Tally = {"languages_in": count_values(fates["language"])}
        for language, fate, count in sorted(fates.drop_nulls().group_by("language", "fate").len().rows()):
            tally.setdefault(f"fates:{language}", {})[fate] = count
        return tally


def chunk_file_name(crawl: str, chunk: str) -> str:
    return f"{_PREFIX}{crawl}/{chunk}"


def chunks_of(plan: Plan, manifests: Mapping[Stage, Iterable[Manifest]]) -> list[Chunk]:
    """Gathers each chunk's tables from the manifests of several stages."""
    chunks: dict[tuple[str, str], Chunk] = {}
    for stage, commits in manifests.items():
        for manifest in commits if stage.per_document else ():
            for name, file in manifest.files.items():
                if name.startswith(_PREFIX):
                    crawl, chunk = name.removeprefix(_PREFIX).split("/", 1)
                    chunks.setdefault((crawl, chunk), Chunk(plan, crawl, chunk, manifest.shard)).files[stage] = file
    return [chunks[key] for key in sorted(chunks)]


def conform(table: pl.DataFrame, stage: Stage) -> pl.DataFrame:
    """The stage's declared columns and types, then any others."""
    schema = pl.Schema({name: column.dtype for name, column in stage.columns.items()})
    if not table.width:
        return pl.DataFrame(schema=schema)
    return table.select(*schema, *(name for name in table.columns if name not in schema)).cast(schema)


def count_fates(table: pl.DataFrame) -> Tally:
    return {"documents": {"out": table["row"].n_unique()}, "fates": count_values(table["fate"])}
