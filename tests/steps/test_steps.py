import shutil
import textwrap
from pathlib import Path

import pytest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.explain import explain
from datapipe_assets.insight.sample import Bounds, sample
from datapipe_assets.insight.status import status_of
from datapipe_assets.steps.user_code import UserCode
from tests.samples import ENGLISH, UNFILTERED

EXAMPLES = Path(__file__).parents[2] / "examples"
LOUD = ENGLISH[2].replace(".", "!!!!")
KEY = "\n".join(
    [
        "-----BEGIN PRIVATE KEY-----",
        *["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"] * 3,
        "-----END PRIVATE KEY-----",
    ]
)


def with_step(pipeline, body, table="", needs='["text"]', recipe=UNFILTERED):
    source = f"import polars as pl\nfrom datapipe_assets import step\n\n@step(needs={needs})\ndef mine(documents):\n"
    (pipeline.home.folder / "mine.py").write_text(source + textwrap.indent(body, "    "))
    return pipeline.recipe(f'{recipe}\n[[steps]]\nuse = "mine.py:mine"\n{table}')


def shouting(pipeline, table="", recipe=UNFILTERED):
    shutil.copy(EXAMPLES / "shouting.py", pipeline.home.folder)
    return pipeline.recipe(f'{recipe}\n[[steps]]\nuse = "shouting.py:shouting"\n{table}')


def test_a_steps_fate_and_columns_show_everywhere(pipeline):
    groups = '[mixture]\ngroups = [{name = "calm", where = {exclamations = {max = 0.0001}}, epochs = 2}]\n'
    rows = [ENGLISH[0], ENGLISH[1] + " Wow!", LOUD]
    assert shouting(pipeline, recipe=UNFILTERED + groups).add_rows("rows", rows).run() == []
    documents = pipeline.documents()
    assert documents.select("fate", "stage", "copies").rows() == [
        ("kept", "mixture", 2),
        ("kept", "mixture", 1),
        ("shouting", "shouting", None),
    ]
    assert documents["exclamations"].to_list() == pytest.approx(
        [text.count("!") / len(text) for text in rows], rel=0.01
    )
    assert {stage.name: stage.reasons for stage in status_of(pipeline.plan).stages}["shouting"] == {"shouting": 1}
    assert [each["fate"] for each in sample(pipeline.plan, {}, [Bounds("exclamations", 0.02, 1)], 9, 1, 50)] == [
        "shouting"
    ]
    assert explain(pipeline.plan, "https://rows-2.example/")[0].steps[-1].signals[0].name == "exclamations"


def test_an_edit_runs_the_step_again_and_nothing_before_it(pipeline):
    shouting(pipeline).add_rows("rows", [ENGLISH[0], LOUD]).run()
    assert shouting(pipeline, "limit = 1").run() == [] and len(pipeline.texts()) == 2
    assert pipeline.worked[0][0] == "shouting"
    file = pipeline.home.folder / "shouting.py"
    file.write_text(file.read_text().replace("share > limit", "share < limit"))
    pipeline.run("scrubbed")
    assert pipeline.worked[0][0] == "shouting" and set(pipeline.ledger()["fate"]) == {"shouting"}


def test_only_the_code_that_a_step_uses_counts(tmp_path):
    sources = {
        "mine.py": "from helpers import a, b\nLIMIT = 1\nOTHER = 2\n"
        "def first(d):\n    return a(LIMIT)\ndef second(d):\n    return b(OTHER)\n",
        "helpers.py": "TABLE = {}\nTABLE['k'] = 3\ndef a(x):\n    return TABLE\ndef b(x):\n    return 4\n",
    }

    def digest_after(old="", new=""):
        for name, source in sources.items():
            (tmp_path / name).write_text(source.replace(old, new))
        return UserCode(tmp_path / "mine.py", "first").digest

    same = [("OTHER = 2", "OTHER = 9"), ("return 4", "return 9"), ("import a, b", "import a, b  # A note.")]
    other = [("LIMIT = 1", "LIMIT = 9"), ("= 3", "= 9"), ("return TABLE", "return x"), ("a(LIMIT)", "a(-LIMIT)")]
    assert [digest_after(*edit) == digest_after() for edit in same + other] == [True] * 3 + [False] * 4


def test_a_clean_copy_survives_when_a_step_drops_the_other(pipeline):
    with_step(pipeline, 'return documents.select(drop=pl.col("url").str.contains("//a-"))', needs='["url"]')
    assert pipeline.add_rows("a", [ENGLISH[0] + " More."]).add_rows("b", [ENGLISH[0]]).run() == []
    assert pipeline.ledger()["fate"].to_list() == ["mine", "kept"]


def test_an_edited_text_is_judged_on_record_and_cannot_hide_a_secret(pipeline):
    without_key_lines = 'pl.col("text").str.replace_all("(?m)^-----.*\\n?", "")'
    body = f'return documents.with_columns({without_key_lines}, last=pl.col("text").str.tail(9))'
    with_step(pipeline, body, 'after = "extracted"').add_rows("rows", [f"{ENGLISH[0]}\n{KEY}\n{ENGLISH[1]}"]).run()
    (text,), (found,) = pipeline.texts().values(), explain(pipeline.plan, "https://rows-0.example/")
    assert "MIIEvQ" not in text + str(found) and ENGLISH[1][-40:] in text
    assert [step.stage for step in found.steps][:2] == ["extracted", "mine"] and {
        edit.cause for edit in found.edits
    } == {"rewritten"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return {}['missing']", 'mine.py", line 6, in mine'),
        ("return documents.head(1)", "returned 1 rows for 3 documents"),
        ("return documents.reverse()", "in another order"),
        ("return None", "must return a polars DataFrame"),
        ("return documents.select(drop=pl.col('text'))", "must be Boolean"),
        ("return documents.select(toxicity=pl.col('text'))", "`toxicity`, which is taken"),
    ],
)
def test_a_faulty_step_holds_its_crawl_by_name(pipeline, body, message):
    (problem,) = with_step(pipeline, body).add_rows("rows", ENGLISH[:3]).run()
    assert message in problem and "The step mine" in problem and "rows/0.jsonl" in problem
    assert status_of(pipeline.plan).crawls[0].state == "held" and pipeline.ledger()["fate"].to_list() == ["pending"] * 3


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("limt = 1", "no parameter `limt`. The nearest is `limit`"),
        ('limit = "high"', "a mistake in `limit`"),
        ('after = "scrubbed"', "Steps run before deduplication and redaction"),
        ('name = "tokenized"', "Two stages are called tokenized"),
        ('[[steps]]\nuse = "missing.py:step"', "missing.py does not exist"),
        ('[[steps]]\nuse = "shouting.py:pl"', "is no step"),
    ],
)
def test_a_mistake_in_the_recipe_is_named_before_any_work(pipeline, table, message):
    with pytest.raises(DatapipeError, match=message):
        shouting(pipeline, table).corpus.load_models()


def test_a_file_parameter_counts_by_content_and_signals_may_change_type(pipeline):
    (pipeline.home.folder / "words.py").write_text(
        textwrap.dedent("""
            from pathlib import Path
            import polars as pl
            from datapipe_assets import step

            @step(needs=["text", "url"])
            def listed(documents, words: Path):
                hits = documents["text"].str.count_matches(words.read_text())
                return pl.DataFrame({"words": hits / 2 if "//b-" in documents["url"][0] else hits, "drop": hits > 99})
        """)
    )
    pipeline.recipe(f'{UNFILTERED}[[steps]]\nuse = "words.py:listed"\nwords = "list.txt"').add_rows(
        "a", ENGLISH[:1]
    ).add_rows("b", ENGLISH[1:2])
    for word in ("the", "and"):
        (pipeline.home.folder / "list.txt").write_text(word)
        assert pipeline.run("scrubbed") == []
        assert pipeline.documents()["words"].to_list() == [ENGLISH[0].count(word), ENGLISH[1].count(word) / 2]


def test_the_annotator_example_sets_its_model_up_once_in_each_worker(datapipe, demo_crawl, tmp_path):
    shutil.copy(EXAMPLES / "annotator.toml", tmp_path)
    noting = f"        open({str(tmp_path / 'loads')!r}, 'a').write(f'{{__import__(\"os\").getpid()}} ')\n"
    noting += "        self._vectorizer ="
    (tmp_path / "annotator.py").write_text(
        (EXAMPLES / "annotator.py").read_text().replace("        self._vectorizer =", noting)
    )
    home = ("--home", tmp_path / "home")
    datapipe(
        "run", demo_crawl, "--recipe", tmp_path / "annotator.toml", "--shards", 4, "--workers", 2, "--no-pack", *home
    )
    loads = (tmp_path / "loads").read_text().split()
    assert len(loads) == len(set(loads)) <= 2
    subjects = {line["url"].rpartition("/")[2]: line["subject"] for line in datapipe.lines("export", *home)}
    assert (subjects["honeybees"], subjects["suspension-bridges"]) == ("nature", "engineering")
