import json
from pathlib import Path

import dagster as dg
import numpy as np
import polars as pl
import pytest
import sentencepiece
from datapipe_assets.automation.garbage import find_garbage, remove
from datapipe_assets.graph.planning import plan_of
from datapipe_assets.insight.takedown import plan_takedown

from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.preview import preview
from datapipe_assets.recipe.loading import load_recipe
from tests.samples import ENGLISH, UNFILTERED, dataset_bytes, files_under


@pytest.fixture(scope="module")
def ledger(datapipe, demo_home):
    return pl.DataFrame(datapipe.lines("ledger", "--home", demo_home))


def test_explain_leads_to_the_record_the_tokens_and_back(datapipe, demo_home, ledger):
    page = ledger.filter(pl.col("url").str.contains("en/personal-details")).row(0, named=True)
    (found,) = datapipe.lines("explain", page["url"].upper(), "--json", "--home", demo_home)
    assert (
        Path(found["file"]).read_bytes()[found["offset"] :].startswith(b"\x1f\x8b")
        and found["redactions"]["EMAIL"] >= 1
    )
    (place,), folder = found["tokens"], Path(datapipe.status(demo_home)["dataset"])
    tokens = np.fromfile(folder / f"{place['prefix']}.bin", np.uint16)[place["start"] :][: place["length"] - 1]
    text = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model")).decode(tokens.tolist())
    assert [text] == [
        line["text"] for line in datapipe.lines("export", "--home", demo_home) if line["id"] == page["id"]
    ]
    token = f"{folder}/{place['prefix']}.bin:{place['start'] + 5}"
    assert page["id"] in datapipe("explain", "--token", token, "--home", demo_home).stdout


def test_explain_shows_the_failed_bound_and_the_survivor(datapipe, demo_home, ledger):
    shown = datapipe("explain", ledger.filter(fate="too_short")["id"][0], "--home", demo_home).stdout
    assert any(
        line.split()[:1] == ["characters"] and line.split()[2:] == ["200", "1,000,000", "fails"]
        for line in shown.splitlines()
    )
    copy = ledger.filter(fate="near_duplicate").row(0, named=True)
    assert (
        datapipe.lines("explain", copy["id"], "--json", "--home", demo_home)[0]["survivor"]["id"]
        == copy["duplicate_of"]
    )
    assert copy["url"] in datapipe("explain", copy["duplicate_of"], "--home", demo_home).stdout
    assert "No record has" in datapipe("explain", "https://nowhere.example/", "--home", demo_home, fails=True).stderr


def test_samples_meet_their_conditions_and_are_redacted(datapipe, demo_home):
    found = datapipe.lines(
        "sample",
        "--language",
        "ZH",
        "--fate",
        "kept",
        "--score",
        "words:50:",
        "-n",
        99,
        "--characters",
        5000,
        "--json",
        "--home",
        demo_home,
    )
    assert len(found) == 11 and all(each["language"] == "zh" and each["words"] >= 50 for each in found)
    assert any("[EMAIL]" in each["text"] for each in found) and not any("@" in each["text"] for each in found)
    assert "too_short" in datapipe("sample", "--fate", "short", "--home", demo_home, fails=True).stderr


@pytest.mark.parametrize(
    "change",
    [
        "rules.min_words = 300",
        "rules.min_characters = 5\nrules.enabled = false",
        "quality.threshold = 0.8",
        "language.thresholds = {en = 0.8}",
        "toxicity.threshold = 0.01",
    ],
)
def test_preview_foretells_what_a_change_does_and_writes_nothing(pipeline, demo_crawl, tmp_path, change):
    pipeline.add(demo_crawl).run()
    (tmp_path / "new.toml").write_text(f"gates.enabled = false\n{change}")
    untouched = files_under(pipeline.home.folder)
    found = preview(pipeline.plan, plan_of(pipeline.home, load_recipe(tmp_path / "new.toml")))
    assert files_under(pipeline.home.folder) == untouched
    biggest = max(found.changes, key=lambda each: each.gained + each.lost)
    before = pipeline.table(biggest.stage).filter(fate="kept").height
    pipeline.recipe(f"gates.enabled = false\n{change}").run()
    assert pipeline.table(biggest.stage).filter(fate="kept").height - before == biggest.gained - biggest.lost != 0
    assert biggest.examples and pipeline.stages_worked() == set(found.reruns)


def holds(home, words):
    tables = (pl.read_parquet(path) for path in home.rglob("*.parquet"))
    in_tables = any(
        table["text"].str.contains(words, literal=True).any() for table in tables if "text" in table.columns
    )
    others = (path for path in home.rglob("*") if path.is_file() and "datasets" not in path.parts)
    return in_tables or any(words.encode() in path.read_bytes() for path in others)


def test_takedown_diff_and_gc(datapipe, demo_crawl, tmp_path):
    home = tmp_path / "home"
    datapipe("run", demo_crawl, "--home", home)
    old = datapipe.status(home)["dataset"]
    old_bytes, documents = dataset_bytes(old), datapipe.lines("export", "--home", home)
    with dg.DagsterInstance.from_config(str(home / "dagster")) as instance:
        samples = instance.get_latest_materialization_event(dg.AssetKey("extracted")).asset_materialization.metadata[
            "samples"
        ]
    shown, place = next(each.data["document"] for each in samples.records if each.data["fate"] == "kept").rsplit(
        " — ", 1
    )
    tides = next(each for each in documents if each["url"].endswith("/tides"))
    phrases, targets = [tides["text"][60:100], shown[-30:]], ["MIRROR.example", place.split()[0]]

    untouched = files_under(home / "store")
    planned = datapipe("takedown", *targets, "--dry-run", "--home", home).stdout
    assert old in planned and str(demo_crawl) in planned and planned.count("/tides") == 2
    assert files_under(home / "store") == untouched and all(holds(home, words) for words in phrases)

    datapipe("takedown", *targets, "--home", home)
    assert not any(holds(home, words) for words in phrases) and dataset_bytes(old) == old_bytes
    difference = json.loads(datapipe("diff", "--json", "--home", home).stdout)
    assert difference["added"] == 0 and difference["fates_of_removed"] == {"taken_down": difference["removed"]} != {}

    rows = [
        {"url": "https://sub.mirror.example/new", "text": "New."},
        {"url": "https://elsewhere.example/", "text": tides["text"]},
    ]
    (tmp_path / "later.jsonl").write_text("\n".join(map(json.dumps, rows)))
    datapipe("run", tmp_path / "later.jsonl", "--home", home)
    assert [line["fate"] for line in datapipe.lines("ledger", "--home", home) if line["crawl"] == "later"] == [
        "taken_down"
    ] * 2

    assert "Nothing was removed" in datapipe("gc", "--dataset", old, "--home", home).stdout and Path(old).exists()
    datapipe("gc", "--dataset", old, "--yes", "--home", home)
    assert not Path(old).exists() and "Nothing to do" in datapipe("run", "--home", home).stderr


def test_a_takedown_takes_copies_that_other_crawls_kept(pipeline):
    pipeline.recipe(f'{UNFILTERED}[dedup]\nscope = "crawl"').add_rows("a", ENGLISH[:2])
    pipeline.add_rows("b", [f"{ENGLISH[0]} Reprinted."]).run()
    removed = plan_takedown(pipeline.plan, ["a-0.example"]).documents
    assert {each.crawl: each.because for each in removed} == {"a": "named", "b": "duplicate"}


def test_gc_spares_what_is_current_unfinished_or_a_dataset(pipeline, demo_crawl):
    pipeline.add(demo_crawl).run()
    assert find_garbage(pipeline.plan) == {}
    first = pipeline.dataset
    assert find_garbage(pipeline.recipe("rules.min_words = 300").plan) == {}
    pipeline.run()
    garbage = find_garbage(pipeline.plan)
    assert garbage and not any("extracted" in path for path in garbage)
    remove(pipeline.plan, garbage)
    assert pipeline.run() == [] and pipeline.worked == [] and dataset_bytes(first)
    with pytest.raises(DatapipeError, match="is the current dataset"):
        find_garbage(pipeline.plan, [pipeline.dataset])


def test_the_same_file_twice_is_listed_twice(pipeline):
    pipeline.recipe(UNFILTERED).add_rows("rows", [{"text": ENGLISH[0]}] * 4, files=4).run()
    assert sorted(pipeline.ledger()["fate"]) == ["exact_duplicate"] * 3 + ["kept"]
