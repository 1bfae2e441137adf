import shutil

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.assets import extracted, quality_scored, rule_filtered
from datapipe_assets.commit.gates import COUNTS_ADD_UP
from datapipe_assets.commit.plan import NotReady
from datapipe_assets.commit.protocol import commit
from datapipe_assets.demo.articles import ARTICLES
from datapipe_assets.demo.crawl import article_page, write_warc
from datapipe_assets.partitions.assignment import assign_shards
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.recipe.recipe import Gates
from tests.samples import CHINESE, ENGLISH, dataset_bytes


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


@pytest.mark.parametrize(("shards", "buckets"), [(3, 5), (7, 2)])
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
    assert len(pipeline.manifests("signatures")) == 1 and pipeline.manifests("packed_dataset") == []
    assert set(pipeline.ledger().filter(stage="deduplicated")["fate"]) == {"pending"}
    read = spy(monkeypatch, extracted, "read_part")
    assert pipeline.recipe(f'input.exclude = ["{cut.name}"]').run() == [] and read == []
    (card,) = pipeline.home.folder.rglob("README.md")
    assert f"| `pages` | `{cut.name}` |" in card.read_text()


def test_an_outdated_input_is_refused_by_name(pipeline, demo_crawl):
    pipeline.add(demo_crawl).run("rule_filtered")
    plan = pipeline.recipe("rules.min_words = 60").plan
    with pytest.raises(NotReady, match=r"rule_filtered \(pages, shard 1\) is missing, outdated"):
        commit(plan, plan.stage("quality_scored"), Partition("pages", 1))


def test_a_crawl_that_drifts_is_held_and_the_others_go_on(pipeline):
    pipeline.recipe("gates.min_documents = 8").add_rows("dump-9", ENGLISH[:8]).add_rows("dump-10", CHINESE).add_rows(
        "other", CHINESE
    )
    (problem,) = pipeline.run()
    assert "crawl_drift (dump-10): Gate drift: The drift in the languages is 100.0%" in problem
    assert pipeline.manifests("packed_dataset")[0].notes["crawls"] == ["dump-9", "other"]
    assert "kept" not in pipeline.ledger().filter(pl.col("crawl") == "dump-10")["fate"]


def test_counts_that_do_not_add_up_fail_even_with_gates_off():
    tally = {"documents": {"in": 3, "out": 2}, "fates": {"kept": 2}}
    assert not COUNTS_ADD_UP.judge(tally, Gates(enabled=False)).passed


@given(st.dictionaries(st.text(max_size=3), st.integers(1, 100)), st.integers(1, 5))
def test_shards_are_balanced_and_files_stay_where_they_are(sizes, shards):
    first = assign_shards(sizes, shards, {})
    loads = [sum(size for name, size in sizes.items() if first[name] == shard) for shard in range(shards)]
    assert max(loads) - min(loads) <= max(sizes.values(), default=0)
    assert assign_shards({**sizes, "late file": 50}, shards, first).items() > first.items()
