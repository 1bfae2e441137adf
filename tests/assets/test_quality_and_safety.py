import json
from importlib.resources import files

import pytest

from datapipe_assets.assets import language_tagged, scrubbed
from datapipe_assets.stages.scrub import scrubber

TEXTS = files("datapipe_assets.demo") / "texts"
ENGLISH, CHINESE = ([p.read_text(encoding="utf-8") for p in sorted((TEXTS / n).iterdir())] for n in ("en", "zh"))
GERMAN = (TEXTS / "planted/de/foreign.txt").read_text(encoding="utf-8")
SPAM = (TEXTS / "planted/en/keyword-spam.txt").read_text(encoding="utf-8")
ABUSE = " ".join(f"You are a stupid {n}, a pathetic idiot and an ignorant moron." for n in "abcdefghijklmnop")
QUESTION = "Marta has 1,240 pear trees. Each gives 35 pears, and she sells a third of them. How many does she keep?"
NO_RULES = "rules.enabled = false\n"


def fates(pipeline, stage):
    return pipeline.table(stage).sort("url")["fate"].to_list()


def test_a_language_with_no_model_passes_through_unscored(pipeline):
    pipeline.recipe(NO_RULES + 'language.thresholds = {"*" = 0.5}').add_rows("web", [ENGLISH[0], GERMAN])
    assert pipeline.run("scrubbed") == []
    assert pipeline.table("scrubbed").sort("url")["toxicity"].is_null().to_list() == [False, True]


def test_each_safety_check_has_its_fate_and_dropped_text_is_redacted_too(pipeline):
    (pipeline.home.folder / "words.txt").write_text("都江堰\n", encoding="utf-8")
    (pipeline.home.folder / "Pear-Quiz.jsonl").write_text(json.dumps({"question": QUESTION}))
    recipe = 'toxicity.word_files = ["words.txt"]\ndecontamination.benchmarks = [{path = "Pear-Quiz.jsonl"}]'
    texts = [ENGLISH[0], ENGLISH[2] + ABUSE, CHINESE[1], ENGLISH[3] + QUESTION.upper()]
    texts = [f"{text}\nWrite to person{number}@example.org." for number, text in enumerate(texts)]
    assert pipeline.recipe(f"{NO_RULES}quality.enabled = false\n{recipe}").add_rows("web", texts).run("scrubbed") == []
    assert fates(pipeline, "scrubbed") == ["kept", "toxic", "sensitive_words", "contaminated_pear_quiz"]
    assert pipeline.table("scrubbed")["text"].str.ends_with("Write to [EMAIL].").all()

    (pipeline.home.folder / "words.txt").write_text("nothing-like-this\n")
    pipeline.run("scrubbed")
    assert fates(pipeline, "scrubbed")[2] == "kept"


def test_turning_everything_off_keeps_everything_as_it_is(pipeline):
    off = "".join(
        f"{table}.enabled = false\n" for table in ("language", "rules", "quality", "dedup", "pii", "toxicity")
    )
    texts = [GERMAN.strip(), ABUSE + " Write to jane@example.org."]
    assert pipeline.recipe(off).add_rows("web", texts).run("scrubbed") == []
    assert pipeline.table("scrubbed").sort("url").select("text", "fate").rows() == [(text, "kept") for text in texts]


@pytest.mark.parametrize("kind", ["books", "code"])
def test_curated_sources_are_not_dropped_by_web_models(pipeline, kind):
    assert pipeline.recipe(NO_RULES).add_rows("shelf", [SPAM, ENGLISH[0] + ABUSE], kind=kind).run("scrubbed") == []
    assert fates(pipeline, "scrubbed") == ["kept", "kept"]
    assert set(pipeline.table("language_tagged")["language"]) == {"code" if kind == "code" else "en"}


def test_new_thresholds_score_nothing_again(pipeline, monkeypatch):
    pipeline.recipe(NO_RULES).add_rows("web", ENGLISH + CHINESE).run("scrubbed")
    for module, name in [(language_tagged, "detect_languages"), (scrubbed, "scrub")]:
        monkeypatch.setattr(module, name, None)
    recipe = "language.thresholds = {en = 0.5}\n"
    assert pipeline.recipe(f"{NO_RULES}{recipe}toxicity.threshold = 0.0").run("scrubbed") == []
    assert fates(pipeline, "language_tagged").count("other_language") == len(CHINESE)
    assert set(fates(pipeline, "scrubbed")) == {"toxic"}


@pytest.mark.parametrize(
    ("recipe", "key"),
    [
        ("language.thresholds = {fr = 0.5}", "min_language_retention"),
        ("toxicity.threshold = 0.0", "max_toxic_rate"),
        ('decontamination.benchmarks = [{path = "../web/0.jsonl", fields = ["text"]}]', "max_contaminated_rate"),
    ],
)
def test_each_gate_can_fail_and_names_its_key(pipeline, recipe, key):
    pipeline.add_rows("web", ENGLISH).recipe(f"{NO_RULES}gates.min_documents = 5\n{recipe}")
    assert f"gates.{key}" in " ".join(pipeline.run("safety_checked"))


def test_the_rescan_stops_text_that_the_redaction_let_through(pipeline, monkeypatch):
    redact = scrubber.redact_and_count
    monkeypatch.setattr(scrubber, "redact_and_count", lambda texts, *_: redact(texts, ["phone"]))
    (problem,) = pipeline.add_rows("web", [ENGLISH[0] + " Call 415-555-2671, or jane@example.org."]).run("scrubbed")
    assert "1 documents still hold personal details" in problem
    assert "jane" not in problem
