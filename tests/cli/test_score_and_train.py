import json
import random
import re

import pytest

from datapipe_assets.cli.main import main

NUMBERS = ["quality", "perplexity", "toxicity", "classifier", "educational", "spam", "rules", "substance", "adult"]
NUMBERS += ["code_share", "math_share"]
WORDS = ["river stone cloud meadow forest valley willow heron", "gasket piston torque valve sprocket rotor axle clutch"]


@pytest.fixture
def run(capfd, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def call(*arguments, fails=False):
        assert bool(main([str(argument) for argument in arguments])) == fails
        return capfd.readouterr()[fails]

    return call


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def sentences(side, count=40):
    chance = random.Random(side)
    return [" ".join(chance.choices(WORDS[side].split(), k=30)) for _ in range(count)]


def test_every_row_gets_every_score_in_order_however_short(tmp_path, datapipe):
    german = "Der Fluss entspringt in den Bergen und mündet nach vierzig Kilometern in die Nordsee."
    texts = ["", "hi", "好", "12345", "The river rises\nin the hills. Mail jane@example.org", german]
    rows = datapipe.lines("score", write(tmp_path / "rows.jsonl", [{"text": text} for text in texts]), cwd=tmp_path)
    assert [row["scored_as"] for row in rows] == ["en", "en", "zh", "en", "en", "de"]
    assert all(isinstance(row[name], float) for row in rows[:-1] for name in NUMBERS)
    assert all(row["topic"] and row["format"] for row in rows[:-1])
    assert isinstance(rows[-1]["quality"], float)
    assert [rows[-1][name] for name in ["language", "perplexity", "topic"]] == ["de", None, None]
    assert "jane" not in str(rows)
    assert [path.name for path in tmp_path.iterdir()] == ["rows.jsonl"]


@pytest.mark.parametrize("table", ["id,text\n1,\n2,\n", 'id,text\r\n1,""\r\n2, \r\n'])
def test_a_text_column_may_be_empty(tmp_path, run, table):
    (tmp_path / "rows.csv").write_text(table)
    rows = [json.loads(line) for line in run("score", tmp_path / "rows.csv").splitlines()]
    assert [row["quality"] < 0.5 for row in rows] == [True, True]


def test_a_row_without_text_is_named(tmp_path, run):
    assert "line 2" in run("score", write(tmp_path / "rows.jsonl", [{"text": "a"}, {"body": "b"}]), fails=True)


@pytest.mark.parametrize(
    ("model", "labels", "score"),
    [
        ("quality", [False, "TRUE"], "classifier"),
        ("toxicity", [0, 1], "toxicity"),
        ("spam", ["no", "yes"], "spam"),
        ("educational", [1, 4.0], "educational"),
    ],
)
def test_a_trained_model_works_through_the_recipe_that_is_printed(tmp_path, run, model, labels, score):
    rows = [{"text": text, "label": labels[side]} for side in (0, 1) for text in sentences(side)]
    printed = run("train", model, write(tmp_path / "rows.jsonl", rows), "-o", tmp_path / "new" / "model")
    assert float(re.search(r"On 16 held-out rows: accuracy ([\d.]+)", printed)[1]) > 0.9
    recipe = printed.split("\n\n")[1].replace("LANGUAGE", "xx") + '\n[language]\nmodel = "language.bin"'
    (tmp_path / "recipe.toml").write_text(recipe)
    languages = [{"text": text, "language": "xx"} for text in sentences(0) + sentences(1)]
    languages += [{"text": f"第{n}条河流经过山谷", "language": "ZH"} for n in range(20)]
    run("train", "language", write(tmp_path / "languages.jsonl", languages), "-o", tmp_path / "language.bin")
    scored = run("score", tmp_path / "rows.jsonl", "--recipe", tmp_path / "recipe.toml")
    scores = [json.loads(line)[score] for line in scored.splitlines()]
    assert max(scores[:40]) < min(scores[40:])


@pytest.mark.parametrize("model", ["topic", "format"])
def test_a_trained_labeller_takes_the_embedded_ones_place(tmp_path, run, model):
    labels = ["Nature & Land", "engines"]
    rows = write(tmp_path / "rows.jsonl", [{"text": text, model: labels[n]} for n in (0, 1) for text in sentences(n)])
    printed = run("train", model, rows, "-o", tmp_path / "model.bin")
    assert "accuracy 1.000 over 2 labels" in printed
    (tmp_path / "recipe.toml").write_text(printed.split("\n\n")[1].replace("LANGUAGE", "en"))
    texts = [{"text": f"This is all that there is to say of the {words}"} for words in WORDS]
    scored = run("score", write(rows, texts), "--recipe", tmp_path / "recipe.toml")
    assert [json.loads(line)[model] for line in scored.splitlines()] == ["nature_land", "engines"]


def test_the_same_rows_in_any_order_give_the_same_model(tmp_path, run):
    good, bad = ([{"text": text} for text in sentences(side)] for side in (0, 1))
    for name, step in [("one", 1), ("two", -1)]:
        files = write(tmp_path / "good.jsonl", good[::step]), write(tmp_path / "bad.jsonl", bad[::step])
        run("train", "quality", files[0], "--against", files[1], "-o", tmp_path / name)
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()


def test_perplexity_needs_no_labels(tmp_path, run):
    rows = write(tmp_path / "rows.jsonl", [{"text": text} for text in sentences(0, 400)])
    printed = run("train", "perplexity", rows, "-o", tmp_path / "words.npz")
    assert 7 <= int(re.search(r"median perplexity (\d+)", printed)[1]) <= 10


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "10 or more different texts"),
        ([{"text": text, "label": 1} for text in sentences(0)], "two or more labels"),
        ([{"text": "a", "label": 1}, {"text": "b", "label": "maybe"}], 'line 2: its field "label" must be 1 or 0'),
    ],
)
def test_bad_examples_get_a_clear_error_and_leave_the_old_model(tmp_path, run, rows, message):
    (model := tmp_path / "model.npz").write_text("old")
    assert message in run("train", "toxicity", write(tmp_path / "rows.jsonl", rows), "-o", model, fails=True)
    assert model.read_text() == "old"
