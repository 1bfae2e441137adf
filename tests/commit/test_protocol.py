import gzip
import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.assets import extracted, quality_scored, rule_filtered
from datapipe_assets.commit.protocol import commit
from datapipe_assets.demo.articles import ARTICLES
from datapipe_assets.demo.crawl import article_page, write_warc
from datapipe_assets.errors import DatapipeError, NotReady
from datapipe_assets.home import open_home
from datapipe_assets.insight.status import status_of
from datapipe_assets.maintenance.garbage import find_garbage
from datapipe_assets.partitions.assignment import assign_shards
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.resources.input_files import forget_blocked_hosts
from datapipe_assets.resources.object_store import ObjectStore
from datapipe_assets.runner.tasks import Goal, execute, next_tasks
from tests.samples import CHINESE, ENGLISH, UNFILTERED, dataset_bytes, files_under, gibberish


def spy(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args, **kwargs: (calls.append(args[0]), original(*args, **kwargs))[1])
    return calls


def test_every_record_has_one_fate_and_a_second_run_does_nothing(pipeline, demo_crawl):
    assert pipeline.add(demo_crawl).run() == []
    ledger = pipeline.ledger()
    assert ledger.height == ledger["id"].n_unique() == 39 and ledger["fate"].null_count() == 0
    assert set(ledger.filter(fate="kept")["url"]) == set(pipeline.texts())
    assert set(ledger["duplicate_of"].drop_nulls()) <= set(ledger.filter(fate="kept")["id"])
    assert pipeline.add(demo_crawl).run() == [] and pipeline.worked == []


@pytest.mark.parametrize(("shards", "buckets"), [(3, 10), (7, 2)])
def test_the_bytes_do_not_depend_on_the_layout(new_pipeline, demo_crawl, undisturbed, shards, buckets):
    pipeline = new_pipeline(shards=shards, buckets=buckets).add(demo_crawl)
    assert pipeline.run() == []
    assert dataset_bytes(pipeline.dataset) == undisturbed


def test_a_looser_threshold_scores_only_what_it_lets_through(pipeline, demo_crawl, undisturbed, monkeypatch):
    pipeline.recipe("rules.min_words = 250").add(demo_crawl).run("quality_scored")
    before = pipeline.table("quality_scored").height
    read, measured = spy(monkeypatch, extracted, "read_part"), spy(monkeypatch, rule_filtered, "measure_signals")
    scored = spy(monkeypatch, quality_scored, "score_quality")
    assert pipeline.recipe("").run() == []
    assert read == measured == [] and 0 < sum(map(len, scored)) == pipeline.table("quality_scored").height - before
    assert dataset_bytes(pipeline.dataset) == undisturbed


def test_a_late_or_changed_file_is_the_only_one_read(pipeline, demo_crawl, tmp_path, monkeypatch):
    folder = shutil.copytree(demo_crawl, tmp_path / "pages")
    pipeline.add(folder).run()
    read = spy(monkeypatch, extracted, "read_part")
    for host in ("late.example", "changed.example"):
        write_warc(folder / "late.warc.gz", [article_page(ARTICLES[0], host)])
        assert pipeline.add(folder).run() == []
        assert [name for name, _ in pipeline.worked].count("extracted") == 1
    assert [part.name for part in read] == ["late.warc.gz"] * 2
    urls = pipeline.ledger()["url"]
    assert (urls.str.contains("changed.example").sum(), urls.str.contains("late.example").sum()) == (1, 0)


def test_a_longer_block_list_extracts_nothing(pipeline, demo_crawl, monkeypatch):
    pipeline.add(demo_crawl).run("extracted")
    read = spy(monkeypatch, extracted, "read_part")
    pipeline.recipe('urls.block = ["mirror.example"]').run("extracted")
    assert read == [] and pipeline.table("extracted").filter(fate="url_blocked")["text"].to_list() == [None, None]


def test_a_cut_off_file_fails_its_shard_alone_and_can_be_excluded(pipeline, demo_crawl, tmp_path, monkeypatch):
    folder = shutil.copytree(demo_crawl, tmp_path / "pages")
    cut = folder / "demo-00001.warc.gz"
    cut.write_bytes(cut.read_bytes()[:-200])
    (problem,) = pipeline.add(folder).run()
    assert f"{cut} is cut off in the record at offset" in problem
    assert len(pipeline.manifests("duplicate_keys")) == 1 and pipeline.manifests("packed_dataset") == []
    assert set(pipeline.ledger().filter(stage="deduplicated")["fate"]) == {"pending"}
    read = spy(monkeypatch, extracted, "read_part")
    assert pipeline.recipe(f'input.exclude = ["{cut.name}"]').run() == [] and read == []
    (card,) = pipeline.home.folder.rglob("README.md")
    assert f"| `pages` | `{cut.name}` |" in card.read_text()


def test_an_outdated_input_is_refused_by_name(pipeline, demo_crawl):
    pipeline.add(demo_crawl).run("rule_filtered")
    plan = pipeline.recipe("rules.min_words = 60").plan
    with pytest.raises(NotReady, match=r"rule_filtered \(pages, shard 0\) is missing, outdated"):
        commit(plan, plan.pipeline["quality_scored"], Partition("pages", 0))


def test_a_crawl_that_drifts_is_held_and_the_others_go_on(pipeline):
    pipeline.recipe("gates.min_documents = 8").add_rows("dump-9", ENGLISH[:8]).add_rows("dump-10", CHINESE).add_rows(
        "other", CHINESE
    )
    (problem,) = pipeline.run()
    assert "crawl_drift (dump-10): Gate drift: The drift in the languages is 100.0%" in problem
    assert pipeline.manifests("packed_dataset")[0].summary["crawls"] == ["dump-9", "other"]
    assert "kept" not in pipeline.ledger().filter(pl.col("crawl") == "dump-10")["fate"]


def test_many_small_tables_share_their_stored_files(pipeline):
    pipeline.recipe(UNFILTERED).add_rows("rows", [gibberish(number) for number in range(60)], files=60).run("scrubbed")
    assert len(list(pipeline.home.folder.glob("store/data/*/extracted/*/*"))) == 1
    assert pipeline.ledger()["file"].n_unique() == 60


def test_a_new_crawl_leaves_unrelated_crawls_alone_until_the_mixture(pipeline):
    pipeline.recipe(UNFILTERED).add_rows("b", [gibberish(1), gibberish(2)]).add_rows("c", [gibberish(2), gibberish(3)])
    pipeline.add_rows("d", [gibberish(4)]).run()
    pipeline.add_rows("a", [gibberish(4), gibberish(5)]).run("cross_crawl_deduplicated")
    assert {partition.crawl for _, partition in pipeline.worked} == {"a", "d", None}
    assert pipeline.ledger()["fate"].to_list().count("cross_crawl_duplicate") == 2


def test_a_task_reads_an_index_and_not_every_manifest(new_pipeline, monkeypatch):
    pipeline = new_pipeline(shards=12, buckets=1).recipe(UNFILTERED)
    pipeline.add_rows("rows", [gibberish(number) for number in range(12)], files=12).run("quality_cutoff")
    pipeline.run("duplicate_keys")
    (task,) = next_tasks(pipeline.plan, Goal("duplicate_pairs"))
    read, get = [], ObjectStore.get
    monkeypatch.setattr(ObjectStore, "get", lambda store, path: (read.append(path), get(store, path))[1])
    assert execute(pipeline.corpus, task).fault is None
    assert [path.split("/")[0] for path in read if not path.startswith("crawls/")] == ["indexes"]


def test_an_unforeseen_error_holds_its_own_crawl_and_names_the_file(pipeline, monkeypatch):
    measure = rule_filtered.measure_signals

    def faulty(documents, *arguments):
        return 1 / 0 if documents["url"].str.contains("bad").any() else measure(documents, *arguments)

    monkeypatch.setattr(rule_filtered, "measure_signals", faulty)
    (problem,) = pipeline.add_rows("bad", ENGLISH[:2]).add_rows("good", ENGLISH[2:4]).run()
    assert "bad/0.jsonl" in problem and "ZeroDivisionError" in problem
    assert set(pipeline.texts()) == {"https://good-0.example/", "https://good-1.example/"}


def test_the_first_403_stops_every_shard_with_one_message(new_pipeline, serve):
    paths, asked = [f"crawl-data/CC-MAIN-2026-21/warc/{number}.warc.gz" for number in range(20)], []

    def answer(request):
        asked.append(request.path)
        request.reply(200, gzip.compress("\n".join(paths).encode())) if "paths" in request.path else request.reply(403)

    pipeline = new_pipeline(shards=4).recipe(f'input.common_crawl = "{serve(answer)}"').add("CC-MAIN-2026-21")
    launch = pipeline._launch
    # As if each task had a process of its own.
    pipeline._launch = lambda corpus, tasks: (
        each for task in tasks for each in (forget_blocked_hosts(), *launch(corpus, [task]))[1:]
    )
    (problem,) = pipeline.run()
    assert "HTTP 403" in problem and "3 more partitions" in problem
    assert sum(path.endswith(".warc.gz") for path in asked) == 1


def test_a_moved_home_points_at_itself(pipeline, tmp_path):
    landing = pipeline.home.folder / "landing"
    landing.mkdir()
    (landing / "rows.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in ENGLISH[:3]))
    pipeline.add(landing / "rows.jsonl").run()
    moved = pipeline.home.folder.rename(tmp_path / "moved")
    pipeline.home = open_home(moved)
    dataset = status_of(pipeline.plan).dataset
    assert dataset.startswith(f"{moved}/")
    with pytest.raises(DatapipeError, match="is the current dataset"):
        find_garbage(pipeline.plan, [dataset])
    before = files_under(moved / "store/data")
    assert pipeline.add(moved / "landing/rows.jsonl").run() == [] and pipeline.plan.register.names == ["rows"]
    assert pipeline.dataset == dataset and f"{moved}/store" in Path(dataset, "blend.json").read_text()
    assert {
        path: changed for path, changed in files_under(moved / "store/data").items() if "manifest" not in str(path)
    }.items() <= before.items()


@given(st.dictionaries(st.text(max_size=3), st.integers(1, 100)), st.integers(1, 5))
def test_shards_are_balanced_and_files_stay_where_they_are(sizes, shards):
    first = assign_shards(sizes, shards, {})
    loads = [sum(size for name, size in sizes.items() if first[name] == shard) for shard in range(shards)]
    assert max(loads) - min(loads) <= max(sizes.values(), default=0)
    assert assign_shards({**sizes, "late file": 50}, shards, first).items() > first.items()
