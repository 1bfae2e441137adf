import subprocess
import sys
from pathlib import Path

import pytest

from datapipe_assets.cli.reference import reference_page
from tests.samples import files_under


def test_the_demo_finds_what_was_planted(datapipe, demo_home):
    fates = [line["fate"] for line in datapipe.lines("ledger", "--home", demo_home)]
    assert (fates.count("exact_duplicate"), fates.count("near_duplicate"), fates.count("other_language")) == (2, 2, 1)
    documents = datapipe.lines("export", "--home", demo_home)
    assert len(documents) == fates.count("kept") and {each["language"] for each in documents} == {"en", "zh"}
    assert not any("spam" in each["url"] or "@" in each["text"] for each in documents)
    before = files_under(demo_home / "store")
    again = datapipe("demo", "--home", demo_home)
    assert "Nothing to do" in again.stderr and files_under(demo_home / "store") == before
    shown = ["datapipe ui", r"$$k = \lceil \log_2 (n + 1) \rceil$$", "| 1,000,000 | 20 |", "```python", "    else:\n"]
    assert [each for each in shown if each not in again.stdout] == []


@pytest.mark.parametrize("workers", [1, 2])
def test_the_bytes_do_not_depend_on_workers_or_on_a_demo_before(datapipe, demo_crawl, undisturbed, tmp_path, workers):
    if workers == 2:
        datapipe("demo", "--home", tmp_path)
    datapipe("run", demo_crawl, "--workers", workers, env={"DATAPIPE_HOME": str(tmp_path)})
    assert datapipe.dataset(tmp_path) == undisturbed


def test_extract_needs_no_home(datapipe, demo_crawl, tmp_path):
    pages = datapipe.lines("extract", demo_crawl, cwd=tmp_path)
    assert len(pages) == 36 and all(page["url"] and page["text"] for page in pages) and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["status"], "is not a datapipe home"),
        (["run"], "Nothing to run"),
        (["run", "missing.warc"], "missing.warc cannot be read"),
        (["run", "--recipe", "missing.toml"], "none of the presets"),
        (["init", "--shards", "5000"], "from 1 to 4,096 shards"),
    ],
)
def test_a_mistake_gets_one_message(datapipe, tmp_path, arguments, message):
    (line,) = datapipe(*arguments, cwd=tmp_path, fails=True).stderr.splitlines()
    assert message in line


def test_a_missing_model_fails_before_any_work_and_leaves_the_recipe_in_force(datapipe, demo_crawl, tmp_path):
    (tmp_path / "model.bin").write_text("not a model")
    (tmp_path / "new.toml").write_text('language.model = "model.bin"')
    message = datapipe(
        "run", demo_crawl, "--recipe", tmp_path / "new.toml", "--home", tmp_path / "home", fails=True
    ).stderr
    assert f"{tmp_path}/model.bin" in message and not (tmp_path / "home/store/data").exists()
    assert not (tmp_path / "home/recipe.toml").exists()


def test_the_layout_is_frozen(datapipe, demo_home):
    assert "was made with --shards" in datapipe("run", "--shards", 99, "--home", demo_home, fails=True).stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "datapipe_assets.cli.main", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "takedown" in result.stdout and not any(name in result.stderr for name in ("dagster", "polars", "numpy"))


def test_the_commands_page_is_current():
    def options(page):
        return {word.strip(",") for word in page.split() if word.startswith("--")}

    # argparse lays its help out differently from one Python to the next.
    assert options((Path(__file__).parents[2] / "docs/commands.md").read_text()) == options(reference_page())
