"""Inputs that are deleted, bad files, and `gc`."""

import gzip
import shutil
from pathlib import Path

import pytest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.status import status_of
from datapipe_assets.maintenance.garbage import find_garbage, remove
from tests.samples import ENGLISH, UNFILTERED, dataset_bytes, gibberish

READ_OTHERWISE = "input.respect_opt_out = false\n" + UNFILTERED


def collect(pipeline):
    remove(pipeline.plan, find_garbage(pipeline.plan))


@pytest.mark.parametrize("files", [2, 40])
def test_what_was_extracted_outlives_its_input(pipeline, files):
    pipeline.recipe(UNFILTERED).add_rows("rows", [gibberish(number) for number in range(40)], files=files).run()
    texts, folder = pipeline.texts(), pipeline.folder / "rows"
    (folder / "1.jsonl").unlink()
    for recipe in (READ_OTHERWISE, READ_OTHERWISE, 'extraction.engine = "resiliparse"\n' + UNFILTERED):
        assert pipeline.recipe(recipe).add(folder).run() == [] and pipeline.texts() == texts
        assert "1.jsonl no longer exists" in status_of(pipeline.plan).notices[0]
        collect(pipeline)


def test_an_input_that_is_back_is_read_again(pipeline):
    pipeline.recipe(UNFILTERED).add_rows("rows", ENGLISH[:2]).run("extracted")
    away = (pipeline.folder / "rows").rename(pipeline.folder / "unmounted")
    pipeline.recipe(READ_OTHERWISE).run("extracted")
    assert status_of(pipeline.plan).notices
    away.rename(pipeline.folder / "rows")
    assert pipeline.run("extracted") == [] and not status_of(pipeline.plan).notices


def test_deleting_a_bad_file_frees_its_crawl_and_costs_no_other_file(pipeline):
    folder = pipeline.recipe(UNFILTERED).add_rows("rows", ENGLISH[:2]).folder / "rows"
    pipeline.run()
    (folder / "0.jsonl.gz").write_bytes(gzip.compress((folder / "0.jsonl").read_bytes())[:-40])
    (problem,) = pipeline.add(folder).run()
    assert "0.jsonl.gz" in problem
    shutil.rmtree(folder)
    assert pipeline.run() == [] and len(pipeline.texts()) == 2 and "0.jsonl.gz could not be read" in pipeline.said[-1]


def test_deleting_the_file_that_failed_a_gate_frees_its_crawl(pipeline):
    folder = pipeline.recipe("gates.min_documents = 5").add_rows("rows", ENGLISH[:2]).folder / "rows"
    (folder / "bad.jsonl").write_text('{"text": "One."}\n' + "oops\n" * 9)
    assert "Gate bad_records" in pipeline.add(folder).run()[0]
    shutil.rmtree(folder)
    assert pipeline.run() == [] and pipeline.ledger().height == 2


def test_gc_spares_what_is_current_unfinished_or_a_dataset(pipeline, demo_crawl):
    pipeline.add(demo_crawl).run()
    first = pipeline.dataset
    assert not any(path.startswith(("data/", "manifests/")) for path in find_garbage(pipeline.plan))
    assert not any(path.startswith("data/") for path in find_garbage(pipeline.recipe("rules.min_words = 300").plan))
    pipeline.run()
    garbage = find_garbage(pipeline.plan)
    assert any("/scrubbed/" in path for path in garbage) and not any(
        "data" in path and "/extracted/" in path for path in garbage
    )
    remove(pipeline.plan, garbage)
    assert pipeline.run() == [] and pipeline.worked == [] and dataset_bytes(first)
    with pytest.raises(DatapipeError, match="is the current dataset"):
        find_garbage(pipeline.plan, [pipeline.dataset])


def test_gc_after_a_trial_keeps_the_tokenizer_and_the_only_copy_of_a_text(pipeline):
    pipeline.recipe(UNFILTERED).add_rows("first", ENGLISH[:4]).run()
    pipeline.add_rows("second", ENGLISH[4:8]).run()
    before = dataset_bytes(pipeline.dataset)
    shutil.rmtree(pipeline.folder / "second")
    assert pipeline.recipe('tokenizer.seed = 1\ninput.exclude = ["second/*"]\n' + UNFILTERED).run() == []
    collect(pipeline)
    shutil.rmtree(Path(pipeline.dataset).parent)
    assert pipeline.recipe(UNFILTERED).run() == [] and dataset_bytes(pipeline.dataset) == before
