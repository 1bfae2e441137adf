from random import Random

import polars as pl
import pytest

from datapipe_assets.stages.dedup import key_index, spill
from tests.samples import UNFILTERED, gibberish

both_languages = pytest.mark.parametrize("language", ["en", "zh"])


def run(pipeline, recipe=""):
    assert pipeline.recipe(f"{UNFILTERED}[dedup]\n{recipe}").run() == []
    return pipeline.ledger()


def pages(host, texts):
    return [{"url": f"https://{host}/{number}", "text": text} for number, text in enumerate(texts)]


@both_languages
def test_repeated_lines_go_from_prose_but_not_from_code_or_formulas(pipeline, language):
    text, line = gibberish(1, language), gibberish(2, language, lines=1)
    code = "\n".join(
        ["    add the next value here", "\\end{a long environment name}", "```", "print the value now", "```"] * 2
    )
    run(
        pipeline.add_rows("web", [f"{line}\n{text}\n{line}\n{code}"]).add_rows("code", [f"{line}\n{line}"], kind="code")
    )
    assert pipeline.texts() == {
        "https://web-0.example/": f"{line}\n{text}\n{code}",
        "https://code-0.example/": f"{line}\n{line}",
    }


@both_languages
def test_a_hosts_template_is_removed_and_copies_do_not_make_one(pipeline, language):
    footer, bodies = gibberish(99, language, lines=1), [gibberish(number, language) for number in range(8)]
    site = pages(
        "site.example", [*(f"{body}\n{footer}" for body in bodies[:6]), f"{gibberish(50, language, 1)[:30]}\n{footer}"]
    )
    others = [*pages("other.example", [f"{bodies[6]}\n{footer}"]), *pages("mirror.example", [bodies[7]] * 9)]
    ledger = run(pipeline.add_rows("web", site + others, files=2))
    assert sorted(pipeline.texts().values()) == sorted([*bodies[:6], f"{bodies[6]}\n{footer}", bodies[7]])
    assert ledger.filter(url="https://site.example/6")["fate"].item() == "too_short_after_dedup"


@both_languages
@pytest.mark.parametrize("level", ["paragraphs", "sentence_runs"])
def test_one_copy_of_a_passage_stays_in_the_crawl(pipeline, language, level):
    shared = gibberish(99, language, lines=2).replace("\n", " " * (language == "en"))
    before = "\n" if level == "paragraphs" else " " * (language == "en")
    bodies = [gibberish(number, language) for number in range(4)]
    run(pipeline.add_rows("web", [f"{body}{before}{shared}" for body in bodies], files=2), f"{level} = true")
    texts = [text for _, text in sorted(pipeline.texts().items())]
    assert [text.removesuffix(before + shared) for text in texts] == bodies
    assert sum(shared in text for text in texts) == 1


def add_overlapping(pipeline, order):
    shared = gibberish(0)
    sources = {
        "first": ([shared + " More words.", shared, gibberish(1)], "web"),
        "second": ([shared + " Other words.", gibberish(2)], "web"),
        "wiki": ([shared], "wiki"),
    }
    for name in order:
        run(pipeline.add_rows(name, sources[name][0], kind=sources[name][1]))
    return pipeline


def test_across_crawls_the_curated_copy_wins_whatever_the_order(new_pipeline):
    forward, backward = (
        add_overlapping(new_pipeline(), order) for order in (["first", "second", "wiki"], ["wiki", "second", "first"])
    )
    assert forward.ledger().equals(backward.ledger())
    lines = {
        line["url"].removeprefix("https://").removesuffix(".example/"): line for line in forward.ledger().to_dicts()
    }
    assert lines["wiki-0"]["fate"] == "kept" and lines["first-1"]["duplicate_of"] == lines["first-0"]["id"]
    for name in ("first-0", "second-0"):
        assert (lines[name]["fate"], lines[name]["duplicate_of"]) == ("cross_crawl_duplicate", lines["wiki-0"]["id"])
    assert forward.manifests("cross_crawl_checked")[0].summary["largest"][0]["size"] == 4
    assert {partition.crawl for name, partition in forward.worked if name in ("extracted", "tokenized")} == {"wiki"}


def test_dedup_within_each_crawl_keeps_copies_in_one_split(pipeline):
    texts = [gibberish(number) for number in range(40)]
    pipeline.add_rows("a", texts).add_rows("b", [text + " More." for text in texts])
    assert set(run(pipeline, 'scope = "crawl"\n[dataset]\nvalid_share = 0.3')["fate"]) == {"kept"}
    splits = pipeline.table("grouped").sort("url").partition_by("crawl")
    assert splits[0]["split"].equals(splits[1]["split"]) and {"train", "valid"} <= set(splits[0]["split"])


def test_the_bloom_index_finds_copies_but_not_their_match(pipeline):
    pipeline.add_rows("a", [gibberish(number) for number in range(30)]).add_rows(
        "b", [gibberish(number) + " More." for number in range(20, 50)]
    )
    dropped = run(pipeline, 'index = "bloom"').filter(pl.col("fate") != "kept")
    assert set(dropped["url"]) == {f"https://b-{number}.example/" for number in range(10)}
    assert dropped["duplicate_of"].null_count() == 10


def test_crawls_added_one_by_one_give_the_clusters_of_all_at_once(new_pipeline, monkeypatch):
    monkeypatch.setattr(spill, "BATCH_BYTES", 20_000)
    monkeypatch.setattr(key_index, "PAGE_KEYS", 16)
    random, ledgers = Random(1), []
    crawls = {
        name: [gibberish(n) + " More." * random.randrange(3) for n in random.sample(range(90), 40)] for name in "cadb"
    }
    for one_by_one in (True, False):
        pipeline = new_pipeline().recipe(UNFILTERED + "[gates]\nenabled = false")
        for name, texts in [("a", crawls["b"][:30]), *crawls.items()]:
            pipeline.add_rows(name, texts)
            if one_by_one:
                pipeline.run("cross_crawl_deduplicated")
        assert pipeline.run("cross_crawl_deduplicated") == []
        ledgers.append(pipeline.ledger())
    distinct = {text.replace(" More.", "") for texts in crawls.values() for text in texts}
    assert ledgers[0].equals(ledgers[1]) and ledgers[0].filter(fate="kept").height == len(distinct)


@pytest.mark.slow
def test_semantic_dedup_finds_paraphrases_that_minhash_misses(pipeline):
    pytest.importorskip("onnxruntime")
    pytest.importorskip("transformers")
    texts = [
        "The city council voted on Tuesday to close the old bridge for repairs, which will take six months.",
        "On Tuesday the council of the city voted for closing the old bridge, whose repairs will last six months.",
        "The city council voted on Tuesday to build a new swimming pool beside the school.",
        "市议会周二投票决定关闭老桥进行维修，工程将持续六个月。",
        "周二，市议会表决通过：老桥封闭检修，工期为半年。",
        "市议会周二投票决定在学校旁边新建一座游泳池。",
    ]
    assert set(run(pipeline.add_rows("web", texts))["fate"]) == {"kept"}
    fates = run(pipeline, "semantic.enabled = true").sort("url")["fate"].to_list()
    assert [sorted(fates[:2]), fates[2], sorted(fates[3:5]), fates[5]] == [["kept", "semantic_duplicate"], "kept"] * 2
