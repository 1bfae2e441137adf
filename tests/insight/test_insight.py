import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sentencepiece

from datapipe_assets.insight.edits import Edit
from datapipe_assets.insight.explain import explain
from datapipe_assets.insight.preview import preview
from datapipe_assets.insight.sample import sample
from datapipe_assets.insight.status import status_of
from datapipe_assets.recipe.loading import load_recipe
from tests.samples import ENGLISH, UNFILTERED, files_under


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
        line.split()[:1] == ["characters"] and line.split()[2:] == ["140", "fails"] for line in shown.splitlines()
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
        "quality.threshold = 0.95\nquality.kinds = ['web']",
        "quality.threshold = 0.8",
        "language.thresholds = {en = 0.8}",
        "toxicity.threshold = 0.01",
    ],
)
def test_preview_foretells_what_a_change_does_and_writes_nothing(pipeline, demo_crawl, tmp_path, change):
    pipeline.add(demo_crawl).run()
    (tmp_path / "new.toml").write_text(f"gates.enabled = false\n{change}")
    untouched = files_under(pipeline.home.folder)
    found = preview(pipeline.plan, pipeline.corpus.under(load_recipe(tmp_path / "new.toml")).plan())
    assert files_under(pipeline.home.folder) == untouched
    biggest = max(found.changes, key=lambda each: each.gained + each.lost)
    before = pipeline.table(biggest.stage).filter(fate="kept").height
    pipeline.recipe(f"gates.enabled = false\n{change}").run()
    assert pipeline.table(biggest.stage).filter(fate="kept").height - before == biggest.gained - biggest.lost != 0
    assert biggest.examples and biggest.stage in pipeline.stages_worked() <= set(found.reruns)


def test_the_same_file_twice_is_listed_twice(pipeline):
    pipeline.recipe(UNFILTERED).add_rows("rows", [{"text": ENGLISH[0]}] * 4, files=4).run()
    assert sorted(pipeline.ledger()["fate"]) == ["exact_duplicate"] * 3 + ["kept"]


SECRETS = ["ada.byron%40hollowmill.org", "tok_9fK2mQ7xLp4Rv8Zt1Bn6Wc3Yd5Hs0Ja", "ada.byron@hollowmill.org"]


def test_details_in_a_url_or_a_field_are_shown_nowhere(pipeline):
    url = f"https://site.example/page?email={SECRETS[0]}&access_token={SECRETS[1]}"
    rows = [
        {"url": url, "text": text, "author": {"contact": SECRETS[2], "year": 1843}} for text in (ENGLISH[0], "Short.")
    ]
    pipeline.recipe('dataset.exports = ["parquet"]').add_rows("rows", rows).run()
    home, shown = pipeline.home.folder, pipeline.documents()
    outputs = [shown.write_ndjson(), pipeline.ledger().write_ndjson(), str(explain(pipeline.plan, shown["url"][0]))]
    outputs += [str(sample(pipeline.plan, {}, [], 9, 1, 100)), next(home.rglob("report.html")).read_text()]
    outputs += [pl.read_parquet(path).write_ndjson() for path in Path(pipeline.dataset).rglob("*.parquet")]
    assert not any(secret in output for secret in SECRETS for output in outputs) and all(
        "site.example" in each for each in outputs
    )
    assert json.loads(shown["metadata"][0]) == {"author": {"contact": "[EMAIL]", "year": 1843}}


def test_edits_are_counted_and_shown_redacted(pipeline):
    footer = "Write to our office at ada.byron@hollowmill.org for more of these pages."
    rows = [{"url": f"https://site.example/{n}", "text": f"{text}\n{footer}"} for n, text in enumerate(ENGLISH[2:8])]
    pipeline.recipe(UNFILTERED).add_rows("rows", rows).run()
    (found,) = explain(pipeline.plan, "https://site.example/0")
    assert found.edits == [Edit("deduplicated", "site_template", footer.replace(SECRETS[2], "[EMAIL]"))]
    assert {stage.name: stage.edits for stage in status_of(pipeline.plan).stages if stage.edits} == {
        "deduplicated": {"site_template": 6}
    }


def test_export_and_query_see_the_corpus_without_packing(datapipe, tmp_path):
    rows = [{"text": text, "meta": {"year": 2000 + n}} for n, text in enumerate([*ENGLISH[:3], ENGLISH[0], "Short."])]
    pl.DataFrame(rows).write_parquet(tmp_path / "rows.parquet")
    home = ("--home", tmp_path / "home")
    datapipe("run", tmp_path / "rows.parquet", "--no-pack", *home)
    assert not list(tmp_path.glob("home/store/data/*/tokeniz*"))
    exported = datapipe.lines("export", *home)
    assert [line["metadata"]["meta"]["year"] % 3 for line in exported].count(2) == 1 and len(exported) == 3
    assert all(line["words"] > 50 and line["quality"] > 0 and line["text"] for line in exported)
    datapipe("export", "--all", "-o", tmp_path / "all.parquet", *home)
    assert pl.read_parquet(tmp_path / "all.parquet")["text"].null_count() == 2
    sql = """select fate = 'kept' as kept, count(*) n, sum((metadata->>'$.meta.year')::int) > 0 as y
        from documents group by 1 order by 1"""
    assert datapipe.lines("query", sql, "--json", *home) == [
        {"kept": False, "n": 2, "y": True},
        {"kept": True, "n": 3, "y": True},
    ]
    assert "qualty" in datapipe("query", "select qualty from documents", *home, fails=True).stderr
    assert pl.read_parquet(datapipe("tables", "scrubbed", *home).stdout.split()).height == 3
