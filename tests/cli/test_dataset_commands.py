import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
import sentencepiece

from datapipe_assets.automation.build import build_definitions
from datapipe_assets.demo.articles import CHINESE, ENGLISH
from datapipe_assets.loader import PackedDataset


def test_export_gives_the_text_that_the_tokens_decode_to(datapipe, demo_home):
    folder = Path(datapipe.status(demo_home)["dataset"])
    rows = datapipe.lines("export", "--home", demo_home)
    model = sentencepiece.SentencePieceProcessor(model_file=str(folder / "tokenizer.model"))
    splits = {row["split"] for row in rows}
    packed = [
        (each.id, model.decode(each.tokens.tolist())) for split in splits for each in PackedDataset(folder, split)
    ]
    assert sorted((row["id"], row["text"]) for row in rows) == sorted(packed)
    assert {row["language"] for row in rows} == {"en", "zh"}
    assert all(row["url"].startswith("http") for row in rows)


def test_mix_plans_another_recipe_without_packing_it(datapipe, demo_home):
    plan = json.loads(datapipe("mix", "--json", "--recipe", "bilingual-mix", "--home", demo_home).stdout)
    assert {row["group"]: row["planned_share"] for row in plan["plan"]} == {"english": 0.5, "chinese": 0.5}
    assert {row["language"] for row in plan["bytes_per_token"]} == {"en", "zh"}
    assert not (demo_home / "store/datasets/bilingual-mix").exists()
    refusal = datapipe("mix", "--recipe", "general-mix", "--home", demo_home, fails=True).stderr
    assert "no training document fits code, math. Tokens at hand: web " in refusal


@pytest.fixture
def candidates(pipeline, tmp_path):
    pytest.importorskip("torch")
    for name, articles in [("english", ENGLISH), ("chinese", CHINESE)]:
        pipeline.add_rows(name, [part for article in articles for part in article.text.split("\n\n")])
        (tmp_path / f"{name}.toml").write_text(f'mixture.groups = [{{name = "a", sources = ["{name}"], weight = 1}}]')
    filters = "".join(f"{table}.enabled = false\n" for table in ["language", "rules", "quality", "dedup", "toxicity"])
    assert pipeline.recipe(filters).run(until="cross_crawl_clusters") == []
    return [str(tmp_path / "english.toml"), str(tmp_path / "chinese.toml")]


def test_ablate_finds_each_source_best_served_by_its_own_mixture(datapipe, pipeline, candidates):
    options = ["--steps", 20, "--workers", 1, "--json", "--home", pipeline.home.folder]
    found = json.loads(datapipe("ablate", *candidates, *options).stdout)
    assert list(found["ranking"]["english"]) == ["english", "chinese"]
    assert list(found["ranking"]["chinese"]) == ["chinese", "english"]
    assert len(ElementTree.parse(found["plot"]).findall("{*}rect[@x]")) == 6
    assert not pipeline.plan.store.list("datasets")


def test_ablate_is_a_dagster_job(pipeline, candidates):
    job = build_definitions(pipeline.home).resolve_job_def("ablate")
    result = job.execute_in_process({"ops": {"rank_mixtures": {"config": {"recipes": candidates, "steps": 2}}}})
    (output,) = (event for event in result.all_events if event.is_successful_output)
    assert len(output.step_output_data.metadata["ranking"].records) == 6
