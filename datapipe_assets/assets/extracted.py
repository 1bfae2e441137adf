from collections.abc import Iterable
from functools import partial

import polars as pl

from datapipe_assets.assets.crawl_manifest import crawl_manifest
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.gates import rate_gate
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally, add_up, count_of, count_values
from datapipe_assets.commit.work import Work
from datapipe_assets.errors import DatapipeError
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Grain, Partition
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.extractor import ExtractorModel
from datapipe_assets.resources.model_file import locate
from datapipe_assets.stages.ingest import as_chunks, extract_records
from datapipe_assets.stages.read.part import Part
from datapipe_assets.stages.read.parts import read_part
from datapipe_assets.stages.read.record import BAD_ROW, DAMAGED_RECORD
from datapipe_assets.stages.screen import Screen, make_screen

_BAD_RECORDS = rate_gate(
    "bad_records",
    "Few rows and records are damaged.",
    bound="max_bad_records",
    rates=lambda tally: {"the share damaged": (count_of(tally, "damaged_by_file"), count_of(tally, "fates"))},
    causes="damaged_by_file",
    advice="`datapipe ledger` lists each with its line or offset, and its cause.",
)
_YIELD = rate_gate(
    "extraction_yield",
    "Most HTML pages give text.",
    bound="min_extraction_yield",
    rates=lambda tally: {"the share of pages with text": (count_of(tally, "pages", KEPT), count_of(tally, "pages"))},
    causes="pages",
    advice="The pages may need JavaScript, or `[extraction.domains]` selectors may drop too much.",
)


def _reading(recipe: Recipe) -> object:
    return recipe.extraction.model_dump(exclude={"model"}), recipe.input.respect_opt_out


def _list_checksums(recipe: Recipe) -> tuple[str, ...]:
    return tuple(locate(file, what="The list").sha256 for file in (*recipe.urls.block_files, *recipe.urls.allow_files))


def screen_of(plan: Plan) -> Screen:
    targets = [target for takedown in plan.takedowns for target in takedown.targets]
    marks = [mark for each in plan.takedowns for gone in each.documents for mark in (gone.id, gone.text_mark) if mark]
    return make_screen(plan.recipe.urls, _list_checksums(plan.recipe), targets, marks)


def _screening(plan: Plan) -> object:
    return plan.recipe.urls, _list_checksums(plan.recipe), [takedown.path for takedown in plan.takedowns]


def _own_input(plan: Plan, partition: Partition) -> object:
    """Only this shard's files count, so that a late file redoes its own shard and no other."""
    crawl = plan.crawl(partition.crawl or "")
    if (files := crawl.shard_marks.get(partition.shard or 0)) is None:
        return None
    excluded = [each.file for each in crawl.excluded(plan.recipe.input.exclude) if each.shard == partition.shard]
    return files, excluded, crawl.fields, _screening(plan)


@stage(
    group="ingest",
    grain=Grain.SHARD,
    version=1,
    inputs=[crawl_manifest],
    identity=_own_input,
    settings=_reading,
    models={ExtractorModel: lambda recipe: [recipe.extraction.model]},
    gates=[_BAD_RECORDS, _YIELD],
    columns={
        "url": Column(pl.String, "The page's address, or a file's path in its folder."),
        "date": Column(pl.String, "When it was fetched."),
        "file": Column(pl.String, "The input file, by its path in the crawl.", {"crawl_manifest": ["part"]}),
        "offset": Column(pl.Int64, "The byte at which its record starts, or a row's line number."),
        "source_id": Column(pl.String, "The id that a row had in its source."),
        "problem": Column(pl.String, "What is wrong with a damaged row or record."),
        "engine": Column(pl.String, "The extractor that found the text."),
        "programming_language": Column(pl.String, "For code, by the file's name."),
        "license": Column(pl.String, "For code, from its SPDX header or the nearest licence file."),
        "text": Column(pl.String, "The cleaned main text, not yet redacted."),
    },
)
def extracted(work: Work) -> Tally:
    """The main text of each page, row or file, and the fate of every other record."""
    screen, recipe = screen_of(work.plan), work.recipe
    tallies, faults = [], []
    for part in work.crawl.parts_of(work.shard, recipe.input.exclude):
        family = (part.identity, work.crawl.fields, work.kind == "code", _reading(recipe))
        store_part = partial(_store_part, work, part, screen, family)
        try:
            tallies.append(work.checkpoint(_screening(work.plan), store_part, family).tally)
        except (DatapipeError, ResourceError) as fault:
            if not str(fault).startswith(part.location.partition("?")[0]):
                raise
            faults.append(str(fault))  # The shard's other files are still worth reading.
    if faults:
        raise DatapipeError(" ".join(faults))
    return add_up(tallies)


def _store_part(work: Work, part: Part, screen: Screen, family: object) -> Tally:
    tallies = []
    for number, table in enumerate(map(screen.apply, _tables(work, part, screen, family))):
        tallies.append(work.write_chunk(work.crawl.name, f"{digest(part.name)}-{number:05d}", table))
        damaged = table.filter(pl.col("fate").is_in([BAD_ROW, DAMAGED_RECORD]))
        tallies.append(
            {
                "documents": {"in": table.height},
                "pages": count_values(table.filter(pl.col("engine").is_not_null())["fate"]),
                "engines": count_values(table["engine"]),
                "damaged_by_file": count_values(damaged["file"]),
            }
        )
    return add_up(tallies)


def _tables(work: Work, part: Part, screen: Screen, family: object) -> Iterable[pl.DataFrame]:
    # A longer block list or a takedown only removes from what is stored, so nothing is extracted again.
    for earlier in work.earlier(family):
        files = earlier.files.values()
        if not any(screen.admits_more(work.read(file, ["url", "fate"])) for file in files):
            return map(work.read, files)
    settings = work.recipe.extraction
    records = read_part(part, work.crawl.fields, work.recipe.input.respect_opt_out)
    screened = (record._replace(fate=screen.fate_of(record.url) or record.fate) for record in records)
    model = work.model(ExtractorModel).load(settings.model)
    return as_chunks(extract_records(screened, settings, model, is_code=work.kind == "code"))
