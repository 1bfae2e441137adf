import json
from pathlib import Path

import sentencepiece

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
