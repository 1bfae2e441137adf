import base64
import random
import re
import textwrap

import polars as pl
import pytest

from datapipe_assets.recipe.safety import Pii
from datapipe_assets.stages.scrub.scrubber import rescan, scrub

BODY = textwrap.wrap(base64.b64encode(random.Random(0).randbytes(199)).decode(), 64)
LINES = [
    "The mill at Springfield opens to visitors in May.",
    "-----BEGIN " + "PRIVATE KEY-----",
    *BODY,
    "-----END PRIVATE KEY-----",
    "Phone:",
    "746 2958",
    "Our post goes to",
    "42 Maple Street",
    "Apt 31",
    "Springfield, IL 62704",
    "You can also write to maren.holt@tidemail.net about the tides.",
    "The password is hunter22 for now.",
    "身份证号",
    "110105194912310021",
    "The wheel was built long ago and still turns.",
]
TELLING = [*(line[:8] for line in BODY), "7462958", "maplestreet", "62704", "marenholt", "hunter22", "19491231"]
REWRITES = {
    "none": lambda text: text,
    "capitals": str.upper,
    "one line": lambda text: " ".join(text.split()),
    "no punctuation": lambda text: re.sub(r"[^\w\s]", " ", text.lower()),
    "no spaces": lambda text: re.sub(r"\s", "", text),
    "wrapped": lambda text: textwrap.fill(text, 23),
    "lines reversed": lambda text: "\n".join(reversed(text.split("\n"))),
    "words dropped": lambda text: re.sub(r"password is |@", " ", text),
}


def scrubbed(original, *texts, pii=None):
    documents = pl.DataFrame({"text": texts}).with_columns(extracted_text=pl.lit(original), language=pl.lit("en"))
    return scrub(documents, pii or Pii(), {}, [], None)


def letters(text):
    return re.sub(r"\W", "", text).lower()


@pytest.mark.parametrize("rewrite", REWRITES)
def test_no_edit_hides_a_detail(rewrite):
    chance = random.Random(0)
    kept_lines = ([line for line in LINES[1:-1] if chance.random() < 0.6] for _ in range(30))
    texts = [REWRITES[rewrite]("\n".join([LINES[0], *lines, LINES[-1]])) for lines in kept_lines]
    table = scrubbed("\n".join(LINES), *texts)
    for text in table["text"]:
        assert not [part for part in TELLING if letters(part) in letters(text)], text
        assert letters(LINES[0]) in letters(text) and letters(LINES[-1]) in letters(text), text
    assert rescan(table.with_columns(id=pl.lit("0")), Pii()) == (30, 0)


def test_only_the_detail_goes_and_it_is_counted():
    original = "Phone:\n(02) 7462 958\nThanks.\n42 Maple Street\nSpringfield, IL 62704\nCome by."
    (row,) = scrubbed(original, "(02) 7462 958\nThanks.\nSpringfield, IL 62704\nCome by.").to_dicts()
    assert row["text"] == "[PHONE]\nThanks.\n[ADDRESS]\nCome by."
    assert (row["redacted_phone"], row["redacted_address"]) == (1, 1)


def test_words_that_a_removed_detail_shares_with_the_text_stay():
    text = "The Northumberland Tidal Society meets in Springfield. Its database is called tidalsociety."
    footer = "\ninfo@northumberlandtidal.org\n42 Maple Street, Springfield, IL 62704\ndb://app:tidalsociety@db"
    assert scrubbed(text + footer, text)["text"].item() == text


def test_kinds_that_are_not_chosen_stay():
    assert scrubbed("Phone:\n746 2958", "746 2958", pii=Pii(kinds=["email"]))["text"].item() == "746 2958"
