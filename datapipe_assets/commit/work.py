"""What a stage's function is handed: its partition, its inputs, and the means to store results."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar, cast

import polars as pl

from datapipe_assets.commit.chunks import Chunk, chunk_file_name, chunks_of, conform, count_fates
from datapipe_assets.commit.crawls import Crawl
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import Manifest, Receipt, StoredFile, folder_of, load_record, save_record
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.tally import Tally, add_up, count_of
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.resources.model import ModelResource

Model = TypeVar("Model", bound=ModelResource)


class Work:
    def __init__(self, plan: Plan, stage: Stage, partition: Partition, scratch: Path) -> None:
        self.plan, self.stage, self.partition = plan, stage, partition
        self.recipe, self.layout = plan.recipe, plan.layout
        self.scratch = scratch
        """A local folder that is removed afterwards."""
        self.read, self.read_bytes = plan.files.read, plan.files.read_bytes
        self.read_range, self.download = plan.files.read_range, plan.files.download
        self._inputs = {upstream: plan.require(upstream, partition) for upstream in stage.inputs}
        self._checksums = list(plan.model_checksums(stage).values())
        self._files: dict[str, StoredFile] = {}
        self._notes: dict[str, object] = {}

    @property
    def crawl(self) -> Crawl:
        return self.plan.crawl(cast(str, self.partition.crawl))

    @property
    def kind(self) -> Kind:
        return self.crawl.kind

    @property
    def shard(self) -> int:
        return cast(int, self.partition.shard)

    @property
    def bucket(self) -> int:
        return cast(int, self.partition.bucket)

    @cached_property
    def key(self) -> str:
        """Names this work by its settings and its inputs' content. Gates' bounds have no part in it."""
        if self.stage.identity:
            basis = self.stage.identity(self.plan, self.partition)
        else:
            basis = [[(each.partition, each.content) for each in manifests] for manifests in self._inputs.values()]
        crawls = {manifest.crawl for manifests in self._inputs.values() for manifest in manifests}
        kinds = {name: self.plan.crawl(name).kind for name in {self.partition.crawl, *crawls} if name}
        return digest(self.stage.version, self._checksums, self.stage.settings(self.recipe), kinds, basis)

    def model(self, kind: type[Model]) -> Model:
        return cast(Model, self.plan.model(kind))

    def outputs(self, upstream: Stage) -> list[Manifest]:
        """The commits of one of the stage's inputs that this partition depends on."""
        return self._inputs[upstream]

    def output(self, upstream: Stage) -> Manifest:
        (only,) = self._inputs[upstream]
        return only

    def write(self, name: str, content: pl.DataFrame | bytes | Path, folder: str | None = None) -> StoredFile:
        """Stores one of the manifest's files. With `folder`, it lies there under its own name, for people to use."""
        if folder is None:
            self._files[name] = self.plan.files.write(content, folder_of("data", self.stage.name, self.partition))
        else:
            self._files[name] = self.plan.files.write(content, folder, name)
        return self._files[name]

    def write_chunk(self, crawl: str, chunk: str, table: pl.DataFrame) -> Tally:
        """Stores a chunk's table, and counts its fates. The caller counts `{"documents": {"in": n}}`."""
        table = conform(table, self.stage)
        tally = add_up([count_fates(table), *(histogram.tally(table) for histogram in self.stage.histograms)])
        name = chunk_file_name(crawl, chunk)
        self._files[name] = self.write(name, table).model_copy(update={"kept": count_of(tally, "fates", KEPT)})
        return tally

    def read_own(self, chunk: Chunk, columns: Sequence[str]) -> pl.DataFrame:
        """The table that this work has stored for a chunk."""
        return self.read(self._files[chunk_file_name(chunk.crawl, chunk.name)], columns)

    def note(self, name: str, value: object) -> None:
        """Keeps a small JSON value in the manifest and shows it in the UI. A list of flat dicts shows as a table.

        A name that starts with an underscore is not shown.
        """
        self._notes[name] = value

    def checkpoint(self, key: object, compute: Callable[[], Tally], family: object = None) -> Receipt:
        """Runs `compute` unless it ran before with this key, stage version and models, and its files are intact."""
        path = f"{self._family_prefix(family)}{digest(key)}.json"
        receipt = load_record(self.plan.store, path, Receipt) if path in self._receipts else None
        if receipt is None or not self.plan.files.intact(receipt):
            outer, (self._files, self._notes) = (self._files, self._notes), ({}, {})
            try:
                tally = compute()
                receipt = Receipt(files=self._files, tally=tally, notes=self._notes)
            finally:
                self._files, self._notes = outer
            save_record(self.plan.store, path, receipt)
        self._files.update(receipt.files)
        self._notes.update(receipt.notes)
        return receipt

    def chunks(self) -> list[Chunk]:
        """The chunks of the inputs, by crawl and name. Nothing is read until a chunk is asked for rows."""
        return chunks_of(self.plan, self._inputs)

    def map_chunks(
        self,
        decide: Callable[[Chunk], pl.DataFrame],
        measured_by: object = None,
        tally: Callable[[pl.DataFrame], Tally] = lambda table: {},
    ) -> Tally:
        """Stores `decide`'s table for each chunk, with a checkpoint after each. A chunk that none reach is skipped.

        `measured_by` is what the function given to `Chunk.measure` depends on, other than its rows and the models.
        """
        whole_inputs = [manifests for upstream, manifests in self._inputs.items() if not upstream.per_document]
        contents = [[manifest.content for manifest in manifests] for manifests in whole_inputs]
        shared_key = digest(self.stage.settings(self.recipe), contents)

        def compute(chunk: Chunk, family: object) -> Tally:
            chunk.earlier_tables = partial(self._earlier_tables, family, chunk)
            if not chunk.documents:
                return self.write_chunk(chunk.crawl, chunk.name, pl.DataFrame())
            table = chunk.with_basis(decide(chunk))
            counted = self.write_chunk(chunk.crawl, chunk.name, table)
            came_in: Tally = {"documents": {"in": chunk.documents}}
            return add_up([came_in, counted, chunk.count_by_language(table), tally(table)])

        def checkpointed(chunk: Chunk) -> Tally:
            family = (chunk.crawl, chunk.name, chunk.kind, measured_by)
            key = (shared_key, [file.sha256 for file in chunk.files.values()])
            return self.checkpoint(key, partial(compute, chunk, family), family).tally

        return add_up(map(checkpointed, self.chunks()))

    def earlier(self, family: object) -> Iterator[Receipt]:
        """The intact results of this family's other checkpoints, from which a new one may be derived."""
        prefix = self._family_prefix(family)
        for path in self._receipts:
            receipt = load_record(self.plan.store, path, Receipt) if path.startswith(prefix) else None
            if receipt and self.plan.files.intact(receipt):
                yield receipt

    def _earlier_tables(self, family: object, chunk: Chunk) -> Iterator[pl.DataFrame]:
        for receipt in self.earlier(family):
            yield self.read(receipt.files[chunk_file_name(chunk.crawl, chunk.name)])

    def _family_prefix(self, family: object) -> str:
        folder = folder_of("receipts", self.stage.name, self.partition)
        return f"{folder}/{digest(self.stage.version, self._checksums, family)}-"

    @cached_property
    def _receipts(self) -> set[str]:
        return set(self.plan.store.list(folder_of("receipts", self.stage.name, self.partition)))
