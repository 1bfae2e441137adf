from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Annotated, NamedTuple

import polars as pl

from datapipe_assets.assets.crawl_manifest import crawl_manifest
from datapipe_assets.assets.support import takedowns
from datapipe_assets.assets.support.earlier_extractions import EarlierExtractions
from datapipe_assets.assets.support.shard_reader import BatchReader, unreadable
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.gates import rate_gate
from datapipe_assets.commit.manifest import Receipt, StoredFile
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Counts, count_values
from datapipe_assets.commit.work import Work
from datapipe_assets.errors import BadInputs, DatapipeError
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Grain, Partition
from datapipe_assets.recipe.extraction import Extraction
from datapipe_assets.recipe.sources import Fields, Input
from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.extractor import ExtractorModel
from datapipe_assets.resources.extractor_model import Extractor
from datapipe_assets.resources.model_file import ModelFile
from datapipe_assets.resources.url_list import UrlListFile
from datapipe_assets.stages.ingest import as_chunks, extract_records
from datapipe_assets.stages.read.part import Part
from datapipe_assets.stages.read.parts import read_part
from datapipe_assets.stages.read.record import BAD_ROW, DAMAGED_RECORD, Record
from datapipe_assets.stages.screen import Screen, url_list

_SCREENING = ("block", "block_files", "allow", "allow_files")


class ExtractionCounts(Counts):
    pages: dict[str, int] = {}
    """The fates of HTML pages."""
    engines: dict[str, int] = {}
    truncated: int = 0
    """Pages of which the crawler stored only the start."""
    damaged_by_file: dict[str, int] = {}
    sound_in_damaged_files: dict[str, int] = {}
    gone: list[str] = []
    """Input files that no longer exist. What was extracted from them earlier is kept as it is."""


class ShardInput(NamedTuple):
    """Only this shard's files count, so that a late file redoes its own shard and no other."""

    files: str | None
    excluded: list[str]
    fields: Fields
    takedowns: tuple[str, ...]


def _shard_input(plan: Plan, partition: Partition) -> ShardInput:
    crawl = plan.register[partition.crawl or ""]
    excluded = [each.file for each in crawl.excluded(plan.recipe.input.exclude) if each.shard == partition.shard]
    taken_down = tuple(plan.register.paths_in(takedowns.FOLDER))
    return ShardInput(crawl.shard_marks.get(partition.shard or 0), excluded, crawl.fields, taken_down)


def _most_damaged(counts: ExtractionCounts, bound: float) -> list[str]:
    sound = counts.sound_in_damaged_files
    return [file for file, bad in counts.damaged_by_file.items() if bad > bound * (bad + sound.get(file, 0))]


_BAD_RECORDS = rate_gate(
    "bad_records",
    "Few rows and records are damaged.",
    bound="max_bad_records",
    rates=lambda counts: {"the share damaged": (sum(counts.damaged_by_file.values()), counts.received)},
    causes=lambda counts: counts.damaged_by_file,
    blame=_most_damaged,
    advice="`datapipe ledger` lists each with its line or offset, and its cause.",
)
_YIELD = rate_gate(
    "extraction_yield",
    "Most HTML pages give text.",
    bound="min_extraction_yield",
    rates=lambda counts: {"the share of pages with text": (counts.pages.get(KEPT, 0), sum(counts.pages.values()))},
    causes=lambda counts: counts.pages,
    advice="The pages may need JavaScript, or `[extraction.domains]` selectors may drop too much.",
)


@stage(
    group="ingest",
    grain=Grain.SHARD,
    section=("extraction", "urls"),
    waits_for=[crawl_manifest],
    external=_shard_input,
    crawl_gates=[_BAD_RECORDS, _YIELD],
    columns={
        "url": Column(pl.String, "The page's address, or a file's path in its folder."),
        "date": Column(pl.String, "When it was fetched."),
        "file": Column(pl.String, "The input file, by its path in the crawl."),
        "offset": Column(pl.Int64, "The byte at which its record starts, or a row's line number."),
        "source_id": Column(pl.String, "The id that a row had in its source."),
        "problem": Column(pl.String, "Why a row, record or file could not be read."),
        "engine": Column(pl.String, "The extractor that found the text."),
        "truncated": Column(pl.String, "Why the crawler stored only the start of the page."),
        "programming_language": Column(pl.String, "For code, by the file's name."),
        "license": Column(pl.String, "For code, from its SPDX tags or the nearest licence file."),
        "title": Column(pl.String, "The page's or document's title."),
        "metadata": Column(pl.String, "A row's other fields, as a JSON object."),
        "text": Column(pl.String, "The cleaned main text, as Markdown, not yet redacted."),
    },
)
def extracted(
    work: Work,
    extraction: Extraction,
    model: Annotated[Extractor, ExtractorModel],
    reading: Input,
    block: tuple[str, ...],
    block_files: Annotated[tuple[ModelFile, ...], UrlListFile],
    allow: tuple[str, ...],
    allow_files: Annotated[tuple[ModelFile, ...], UrlListFile],
) -> ExtractionCounts:
    """The main text of each page, row or file, and the fate of every other record."""
    crawl, store, arguments = work.crawl, work.plan.store, work.plan.arguments
    allowed = url_list(allow, allow_files) if allow or allow_files else None
    screen = Screen(url_list(block, block_files), allowed, takedowns.taken_down(store, work.external.takedowns))
    how_read = arguments.key(work.stage, work.stage.compute, without=_SCREENING), crawl.fields, crawl.kind == "code"
    how_screened = arguments.method(work.stage), work.external.takedowns
    earlier = EarlierExtractions(work)

    def read(part: Part) -> Iterator[Record]:
        return read_part(part, crawl.fields, reading.respect_opt_out, reading.crawled_pdfs)

    def extract(records: Iterable[Record]) -> Iterator[pl.DataFrame]:
        screened = (record._replace(fate=screen.fate_of(record.url) or record.fate) for record in records)
        return as_chunks(extract_records(screened, extraction, model, is_code=crawl.kind == "code"))

    def store_batch(name: str, parts: Sequence[Part], family: object) -> ExtractionCounts:
        # A longer block list or a takedown only removes from what is stored, so nothing is extracted again.
        for receipt in work.earlier(family):
            fates = (work.files.read(table, {"url": None, "fate": None}) for table in receipt.tables.values())
            if not any(map(screen.admits_more, fates)):
                return _screen_again(work, receipt, screen)
        reader = BatchReader(store, earlier, read, extract)
        tables = map(screen.apply, reader.tables(parts))
        counts = [_write(work, f"{digest(name)}-{number:05d}", table) for number, table in enumerate(tables)]
        if reader.faults:
            raise BadInputs(" ".join(reader.faults.values()), list(reader.faults))
        if reader.gone:
            work.log.info(f"{crawl.name}: {', '.join(reader.gone[:3])} is gone. What was extracted from it is kept.")
        return ExtractionCounts.total([*counts, ExtractionCounts(received=reader.records, gone=reader.gone)])

    summaries, faults = [], []
    for name, parts in crawl.batches_of(work.partition.shard or 0, work.external.excluded).items():
        family = how_read, [part.identity for part in parts]
        try:
            compute, sources = partial(store_batch, name, parts, family), [part.name for part in parts]
            summaries.append(work.checkpoint(family, how_screened, compute, sources).summary)
        except BadInputs as fault:  # The shard's other files are still worth reading.
            faults.append(fault)
        except (DatapipeError, ResourceError, OSError):
            raise
        except Exception as error:
            faults.append(BadInputs(unreadable(parts[0], error), [parts[0].file]))
    if faults:
        raise BadInputs(" ".join(map(str, faults)), [file for fault in faults for file in fault.files])
    return ExtractionCounts.total(summaries)


def _screen_again(work: Work, receipt: Receipt, screen: Screen) -> ExtractionCounts:
    """Only the chunks that lose a document are written again."""
    before = ExtractionCounts.model_validate(receipt.summary)
    counts = [ExtractionCounts(received=before.received, gone=before.gone)]
    for chunk, stored in receipt.tables.items():
        screened = screen.apply(table := work.files.read(stored))
        counts.append(_write(work, chunk, screened, stored if screened["fate"].equals(table["fate"]) else None))
    return ExtractionCounts.total(counts)


def _write(work: Work, chunk: str, table: pl.DataFrame, stored: StoredFile | None = None) -> ExtractionCounts:
    is_damaged = table["fate"].is_in([BAD_ROW, DAMAGED_RECORD])
    damaged = table["file"].filter(is_damaged)
    return ExtractionCounts(
        **dict(work.write_table(chunk, table, stored)),
        pages=count_values(table["fate"].filter(table["engine"].is_not_null())),
        engines=count_values(table["engine"]),
        truncated=table["truncated"].count(),
        damaged_by_file=count_values(damaged),
        sound_in_damaged_files=count_values(table["file"].filter(~is_damaged & table["file"].is_in(damaged.implode()))),
    )
