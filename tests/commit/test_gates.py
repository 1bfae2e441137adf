"""Every gate can fail. Those on rates do so on real input, and the invariants when a fault is put into the code."""

import polars as pl
import pytest

from datapipe_assets.assets import clusters_checked, extracted, grouped, scrubbed, shuffled
from datapipe_assets.assets.support import clustering
from datapipe_assets.demo.crawl import Page, write_warc
from datapipe_assets.pipeline import build_pipeline
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.tokenizer_model import SentencePieceCodec
from datapipe_assets.stages.dedup import clusters
from datapipe_assets.stages.mix import copies
from datapipe_assets.stages.pack import megatron
from tests.samples import CHINESE, ENGLISH, UNFILTERED, gibberish

FEW = "gates.min_documents = 4\n"
GERMAN = (
    "Der Fluss steigt in jedem Frühjahr, wenn auf den Bergen der Schnee schmilzt. Die Bauern im Tal bringen ihre Tiere "
    "dann rechtzeitig auf die höheren Wiesen, und nach einer Woche ist das Wasser meistens wieder verschwunden."
)
WEIGHTED = """[mixture]
token_budget = 6000
groups = [{name = "en", languages = ["en"], weight = 0.1}, {name = "zh", languages = ["zh"], weight = 0.9}]
"""
PAIRS = [gibberish(number // 2) + " More." * (number % 2) for number in range(210)]


def without_a_row(function):
    return lambda *arguments: (table[1:] for table in function(*arguments))


def with_two_survivors(candidates, sketches, settings):
    members = clusters.find_clusters(candidates, sketches, settings)
    members["method"] = 0
    return members


def by_id(keys, *_shares):
    return pl.Series(["train", "valid"] * len(keys))[: len(keys)]


# For each gate: the recipe, the rows, and any function to replace.
CASES = {
    "extracted_bad_records": (FEW, [{"text": ENGLISH[0]}, *[{"other": 7}] * 4], None),
    "extracted_extraction_yield": (
        FEW,
        [Page(f"https://{n}.example/", b"<html><body></body></html>") for n in range(4)],
        None,
    ),
    "drift": (FEW + "gates.max_drift = 0.5", {"dump-1": ENGLISH[:4], "dump-2": CHINESE[:4]}, None),
    "source_loss": (FEW + UNFILTERED, {"a": PAIRS[:8:2], "b": PAIRS[1:8:2]}, None),
    "tokenized_round_trip": ("", ENGLISH[:4], (SentencePieceCodec, "decode", lambda _: lambda *_: "Other text.")),
    "tokenized_bytes_per_token": (
        "gates.min_bytes_per_token = 9\ntokenizer = {sample_bytes = 10000, vocab_size = 600}\n" + UNFILTERED,
        [gibberish(n, lines=500) for n in range(48)],
        None,
    ),
    "shares_as_planned": (
        WEIGHTED,
        [*ENGLISH, *CHINESE],
        (copies, "_serve", lambda serve: lambda *given: serve(*given) | True),
    ),
    "index_agrees_with_bin": (
        "",
        ENGLISH[:4],
        (megatron, "index_bytes", lambda index: lambda lengths, *rest: index(lengths[::-1], *rest)),
    ),
    "packed_as_mixed": (
        "",
        ENGLISH[:4],
        (shuffled, "blocks_of", lambda blocks: lambda batch, *rest: blocks(batch[1:], *rest)),
    ),
    "language_tagged_retention": (FEW, [GERMAN] * 4, None),
    "rule_filtered_retention": (FEW + "rules.min_words = 9999", ENGLISH[:4], None),
    "quality_scored_retention": (FEW + "quality.threshold = 1", ENGLISH[:4], None),
    "duplicate_rate": (FEW + "gates.max_duplicate_share = 0.3\n" + UNFILTERED, PAIRS[:8], None),
    "largest_cluster": (FEW + UNFILTERED, [gibberish(max(number, 6)) for number in range(8)], None),
    "merged_pairs": (UNFILTERED, PAIRS[:50], (clusters_checked, "true_jaccard", lambda _: lambda *_: 0)),
    "deduplicated_duplicates_left": ("dedup.minhash = {bands = 1, band_size = 128}\n" + UNFILTERED, PAIRS, None),
    "scrubbed_toxic_rate": (FEW + "toxicity.threshold = 0", ENGLISH[:4], None),
    "scrubbed_contaminated_rate": (
        FEW + '[[decontamination.benchmarks]]\npath = "../rows/0.jsonl"\nfields = ["text"]',
        ENGLISH[:4],
        None,
    ),
    "counts_add_up": ("", ENGLISH[:4], (extracted, "as_chunks", without_a_row)),
    "one_survivor": (
        UNFILTERED,
        PAIRS[:4],
        (clustering.verify_bucket, "__defaults__", lambda _: (0, with_two_survivors)),
    ),
    "no_pii_on_rescan": (
        UNFILTERED,
        [f"{ENGLISH[0]} Write to ada.byron@hollowmill.org."],
        (scrubbed, "scrub", lambda scrub: lambda rows, *rest: scrub(rows, *rest).with_columns(rows["text"])),
    ),
    "no_cluster_straddles_splits": (
        'dedup.mode = "soft"\n' + UNFILTERED,
        PAIRS[:8],
        (grouped, "choose_splits", lambda _: by_id),
    ),
}


@pytest.mark.parametrize("gate", CASES)
def test_a_gate_trips_and_stops_the_data(new_pipeline, monkeypatch, gate):
    recipe, rows, patch = CASES[gate]
    if patch:
        monkeypatch.setattr(*patch[:2], patch[2](getattr(*patch[:2])))
    pipeline = new_pipeline(shards=1, buckets=1)
    for name, own in (rows if isinstance(rows, dict) else {"rows": rows}).items():
        is_crawled = isinstance(own[0], Page)
        pipeline.add(write_warc(pipeline.folder / "pages.warc", own)) if is_crawled else pipeline.add_rows(name, own)
    assert pipeline.recipe(recipe).run()
    (failure,) = pipeline.plan.failures()
    assert [name for name, verdict in failure.verdicts.items() if not verdict.passed] == [gate]
    packed = [manifest.summary["crawls"] for manifest in pipeline.manifests("packed_dataset")]
    assert packed == ([["dump-1"]] if gate == "drift" else [])


def test_no_gate_lacks_a_case():
    assert {gate.check_name for stage in build_pipeline(Recipe()).stages for gate in stage.all_gates} == set(CASES)


@pytest.mark.parametrize("shards", [1, 2])
def test_the_shards_have_no_say_in_a_rate(new_pipeline, shards):
    pipeline = new_pipeline(shards=shards).recipe(FEW + "gates.min_language_retention = 0.3")
    pipeline.add_rows("rows", [text for english in ENGLISH[:4] for text in (english, GERMAN)], files=2)
    assert pipeline.run() == [] and len(pipeline.texts()) == 4
