"""The marked edits are exactly those that the pipeline made, and show nothing that it redacted."""

from random import Random

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.insight.alignment import Change, redactions, removals, rewrites
from datapipe_assets.insight.edits import History, edits_in, history_of
from datapipe_assets.insight.records import Place, Records
from datapipe_assets.insight.shown import redacted, snippets
from datapipe_assets.insight.status import status_of
from datapipe_assets.text.edits import edited
from tests.pages.site import format_1_pipeline
from tests.samples import gibberish

DETAILS = ["ada.byron@hollowmill.org", "(415) 746-2958", "4532 0151 1283 0366", "13812345678"]
SHARED = [
    gibberish(n, language, 1) + " " + gibberish(n + 9, language, 1) for n, language in enumerate(["en", "zh", "en"])
]
LINES = [
    *("", "", "Back to top", "Advertisement", "Drop me.", "Its mask is [EMAIL] here.", *SHARED),
    *(f"Write to {DETAILS[0]} or call {DETAILS[1]} {DETAILS[1]}", f"© 2020 Press, {DETAILS[0]}"),
    *(f"Card {DETAILS[2]}", f"电话：{DETAILS[3]}，谢谢。"),
]  # fmt: skip
STEP = """
import polars as pl
from datapipe_assets import step

@step
def reworded(documents):
    return documents.select(pl.col("text").str.replace_all("Drop me.\\\\n", "").str.replace("Write to", "Mail"))
"""
RECIPE = """
language.enabled = false
quality = {kinds = [], vouch_threshold = 0, content_models."*" = "embedded:content.npz"}
gates.enabled = false
dedup = {sentence_runs = true, minhash.enabled = false}
rules = {max_repeated_5gram_share = false, min_distinct_line_share = false}
steps = [{use = "mine.py:reworded"}]
"""


def without(pieces, side):
    return "".join(piece.text for piece in pieces if not getattr(piece, side))


def applied(text, changes):
    for start, end, _, added in sorted(changes, reverse=True):
        text = text[:start] + added + text[end:]
    return text


def histories(plan):
    for chunk in Records(plan).chunks:
        for row, id, text in chunk.table(plan.pipeline["extracted"], ["row", "id", "text"]).rows():
            yield id, text or "", history_of(Place(chunk, row), plan.register[chunk.crawl].kind)


def test_the_edits_lead_from_the_extracted_text_to_the_exported_one(pipeline):
    random = Random(1)

    def line():
        own = gibberish(random.random(), random.choice(["en", "zh"]), 1)
        return random.choice([own, f"{own} {random.choice(SHARED)}", random.choice(LINES), random.choice(LINES)])

    rows = [{"url": f"https://a.example/{n}", "text": "\n".join(line() for _ in range(14))} for n in range(24)]
    (pipeline.home.folder / "mine.py").write_text(STEP)
    assert pipeline.recipe(RECIPE).add_rows("web", rows).run(until="cross_crawl_deduplicated") == []
    exported, causes = dict(pipeline.documents().filter(fate="kept")["id", "text"].rows()), []
    for id, original, history in histories(pipeline.plan):
        pieces, shown = history.pieces(), history.shown()
        assert without(pieces, "added") == original and not any(each in str(shown) for each in DETAILS)
        if id in exported:
            assert without(pieces, "removed") == without(shown, "removed") == exported[id]
        causes += [(edit.stage, edit.cause) for edit in edits_in(shown)]
    counted = {(stage.name, cause): n for stage in status_of(pipeline.plan).stages for cause, n in stage.edits.items()}
    assert len(exported) > 15 and {"navigation", "rewritten", "repeated_sentence"} < {cause for _, cause in causes}
    for (stage, cause), count in counted.items():
        assert (
            stage in ("scrubbed", "reworded") or cause == "repeated_sentence" or causes.count((stage, cause)) == count
        )


def test_a_home_of_format_1_has_its_edits_too(tmp_path):
    plan = format_1_pipeline(tmp_path).corpus.view()
    exported = dict(pl.read_ndjson(tmp_path / "export.jsonl")["id", "text"].rows())
    assert {id: without(each.pieces(), "removed") for id, _, each in histories(plan) if id in exported} == exported


@given(st.lists(st.text("a茶 ", max_size=5), min_size=1, max_size=7), st.data())
def test_removals_give_what_the_stages_give(lines, data):
    text, spans, start = "\n".join(lines), [], 0
    for line in lines:
        ends = sorted(data.draw(st.sets(st.integers(0, len(line)), max_size=4)))
        spans += [start + len(line[:end].encode()) for end in ends[: len(ends) // 2 * 2]]
        start += len(line.encode()) + 1
    numbers = sorted(data.draw(st.sets(st.integers(0, len(lines) - 1))))
    stored = pl.DataFrame(
        [[numbers], [spans]], dict.fromkeys(["removed_lines", "removed_spans"], pl.List(pl.UInt32)), orient="col"
    )
    (after,) = edited(pl.Series([text]), stored)
    assert applied(text, removals(text, after, dict.fromkeys(numbers, "cause"), spans)) == after


@given(*[st.lists(st.sampled_from(["a", "b", " ", "\n", "[EMAIL]", "[IP]"]), max_size=9).map("".join)] * 2)
def test_rewrites_and_redactions_lead_from_any_text_to_any_other(before, after):
    assert applied(before, rewrites(before, after)) == applied(before, redactions(before, after)) == after


def test_details_that_stand_side_by_side_are_told_apart():
    before = f"Call {DETAILS[1]} {DETAILS[1]} now."
    assert [before[each.start : each.end] for each in redactions(before, "Call [PHONE] [PHONE] now.")] == [
        DETAILS[1]
    ] * 2


def test_a_detail_stays_hidden_if_an_edit_cuts_it_or_is_what_reveals_it():
    history = History(
        "Call (415) 746-2958 now.\nPhone:\nA long line stands between the label and the number.\n7462958", "web"
    )
    start = history.text.index("A long")
    history.apply("stage", [Change(0, 11, "cause"), Change(start, history.text.index("7462958"), "cause")])
    assert history.text.endswith("Phone:\n7462958") and not any(
        each.isdigit() for piece in history.shown() for each in piece.text
    )


def test_a_snippet_shows_no_half_of_a_detail_that_redaction_has_moved_up():
    key = "\n".join(
        ["-----BEGIN PRIVATE KEY-----", *["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"] * 63]
    )
    text = f"{key}\n-----END PRIVATE KEY-----\n".ljust(4_186, ".") + f" {DETAILS[0]} and more"
    assert "ada" not in snippets(pl.Series([text]))[0]


def test_a_struct_becomes_json_and_is_redacted_under_its_own_name():
    table = pl.DataFrame(
        {"contact": [{"phone": 7462958, "n": "x"}, None], "phone": [{"home": 7462958}, {"home": None}]}
    )
    assert redacted(table.with_columns(notes=pl.lit([f"Call {DETAILS[1]}", "4157462958"]))).rows() == [
        ('{"phone":"[PHONE]","n":"x"}', '{"home":"[PHONE]"}', ["Call [PHONE]", "4157462958"]),
        (None, '{"home":null}', ["Call [PHONE]", "4157462958"]),
    ]
