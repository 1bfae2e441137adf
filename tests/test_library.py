import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import datapipe_assets
from datapipe_assets import source_code
from tests.samples import CHINESE, ENGLISH

ROOT = Path(__file__).parents[1]


def python(script, folder):
    """In a folder with a user's own `resources` and `partitions`."""
    for name in ("resources", "partitions"):
        (folder / f"{name}.py").write_text("MINE = True")
    (folder / "script.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "script.py"],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_dataframe_example(capsys):
    runpy.run_path(str(ROOT / "examples/dataframe.py"))
    printed = capsys.readouterr().out
    assert "bakery: en" in printed and "Yeast feeds on" in printed and "welcome at [EMAIL]." in printed
    assert "mirror" not in printed and "Shop" not in printed


def test_frames_keep_their_columns_order_and_nulls():
    frame = pl.DataFrame({"text": [CHINESE[0], None, ENGLISH[0], f"{ENGLISH[0]} More.", CHINESE[0]], "n": range(5)})
    assert datapipe_assets.deduplicate(frame)["n"].to_list() == [0, 1, 3]
    assert datapipe_assets.redact(frame).equals(frame)
    assert datapipe_assets.score(frame)["language"].to_list() == ["zh", "und", "en", "en", "zh"]
    for function in (datapipe_assets.deduplicate, datapipe_assets.redact, datapipe_assets.score):
        assert function(frame.clear()).is_empty()
        with pytest.raises(datapipe_assets.DatapipeError, match="a column `text`"):
            function(frame.drop("text"))


def test_a_script_runs_with_its_own_resources_and_without_dagster(tmp_path):
    (tmp_path / "rows.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in ENGLISH[:3]))
    (tmp_path / "mine.py").write_text(
        "from datapipe_assets import step\nimport polars as pl\n@step(needs=['text'])\n"
        "def judged(documents, judge):\n"
        "    return pl.DataFrame({'verdict': [judge.of(text) for text in documents['text']]})\n"
    )
    (tmp_path / "recipe.toml").write_text('[[steps]]\nuse = "mine.py:judged"')
    script = """
import os, sys
before = set(os.listdir())
from datapipe_assets import deduplicate, documents, extract, redact, run, score, step
from datapipe_assets.resources.object_store import ObjectStore
import polars as pl, resources
assert set(os.listdir()) - before <= {"__pycache__"} and resources.MINE

class Judge:
    def of(self, text):
        return len(text) // 100

pl.DataFrame({"a": range(99)}).group_by("a").len()  # Its threads would not survive a fork.
given = {"judge": Judge(), "object_store": ObjectStore(url=os.path.abspath("elsewhere"))}
status = run("rows.jsonl", recipe="recipe.toml", home="home", resources=given, workers=1)
verdicts = documents("home").filter(fate="kept").select("verdict").collect()["verdict"]
print(verdicts.to_list(), status.documents, "dagster" in sys.modules)
"""
    assert python(script, tmp_path) == f"{[len(text) // 100 for text in ENGLISH[:3]]} 3 False\n"
    assert list(tmp_path.glob("elsewhere/datasets/*/*/dataset.json")) and not (tmp_path / "home/store").exists()


def test_a_misspelt_resource_is_refused(pipeline):
    pipeline.resources = {"language_modle": object()}
    with pytest.raises(datapipe_assets.DatapipeError, match=r"language_modle.*language_model"):
        pipeline.corpus.check_resources()


@pytest.mark.parametrize(
    ("edited", "changed", "same"),
    [
        ("recipe/rule_table.py", "assets/rule_filtered.py", "assets/extracted.py"),
        ("stages/scrub/pii/emails.py", "assets/scrubbed.py", "assets/signatures.py"),
        ("text/hashing.py", "text/words.py", "text/utf8.py"),
    ],
)
def test_an_edit_to_our_code_reaches_the_stages_and_kernels_that_use_it(monkeypatch, edited, changed, same):
    def digests(addition):
        read = Path.read_text
        with monkeypatch.context() as patch:
            patch.setattr(
                Path,
                "read_text",
                lambda path, **options: read(path, **options) + addition * (path == source_code.PACKAGE / edited),
            )
            clear()
            return [source_code.code_digest(source_code.PACKAGE / name) for name in (changed, same)]

    def clear():
        source_code.code_digest.cache_clear()
        source_code._read.cache_clear()

    before, commented, after = digests(""), digests("# A note.\n"), digests("CHANGED = 1\n")
    clear()
    assert before == commented and after[0] != before[0] and after[1] == before[1]


def test_a_kernels_cache_follows_its_imports():
    from datapipe_assets.text.words import _scan

    assert _scan._cache._impl.locator.get_source_stamp() == source_code.code_digest(
        source_code.PACKAGE / "text/words.py"
    )
