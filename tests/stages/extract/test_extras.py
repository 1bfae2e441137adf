"""The network is taken to believe in every block, and to be sure of those that say so."""

import numpy as np
import pytest

from datapipe_assets.resources.extractor_model import load_extractor
from datapipe_assets.stages.extract.layout.reader import read_layout
from datapipe_assets.stages.extract.markdown.writer import block_texts
from datapipe_assets.stages.extract.model.extras import drop_extras
from datapipe_assets.stages.extract.model.features import OWN, describe
from datapipe_assets.stages.extract.scan.parser import parse

ENGLISH = "<p>" + "The ferry leaves the old harbour at six, and crosses the strait in an hour. " * 3
CHINESE = "<p>" + "渡轮每天清晨六点离开老码头，横渡海峡大约需要一个小时。" * 3
TEASER = "<div><h3><a href=/other>Another story about the coast</a></h3><p>Its summary.</div>"
COMMENTS = "<div class=user-comments><p>I agree.<div class=comment><p>So do I.</div></div>"


def dropped(html, is_forum=False):
    page = read_layout(parse(html.encode()))
    features, texts = describe(page, load_extractor("embedded:extractor.npz").word_weights), block_texts(page)
    rows = features.own.view(OWN)
    rows["story"], rows["forum"] = (-3, 3) if is_forum else (3, -3)
    keep = np.ones(len(texts), np.bool_)
    drop_extras(page, features, np.array([1.0 if "Sure" in text else 0.7 for text in texts]), keep)
    return [text for text, is_kept in zip(texts, keep, strict=True) if not is_kept]


@pytest.mark.parametrize("opening", [ENGLISH, CHINESE])
def test_comments_and_teasers_under_an_article_go(opening):
    found = dropped(f"<article><h1>Ferry</h1>{opening}</article>{COMMENTS}<p>More of it.</p>{TEASER * 3}")
    assert found == ["I agree.", "So do I.", *["Another story about the coast", "Its summary."] * 3]


def test_a_threads_replies_stay():
    assert not dropped(f"<article><h1>Ferry</h1>{ENGLISH}</article>{COMMENTS}", is_forum=True)


@pytest.mark.parametrize(
    "body",
    [
        "<div class=tone-comment><p>Sure to be the body of an opinion piece.</div>",
        TEASER * 2,
        TEASER.replace("/other", "#section") * 3,
        TEASER.replace("<p>Its summary.", ENGLISH * 2) * 3,
    ],
)
def test_a_body_that_lies_apart_from_its_title_stays(body):
    assert not dropped(f"<header><h1>Ferry</h1>{ENGLISH}</header>{body}")


def test_linked_items_inside_an_article_stay():
    assert not dropped(f"<article><h1>The best stories</h1>{ENGLISH}{TEASER * 5}</article>")


def test_a_noscript_goes_only_if_the_page_shows_its_text_anyway():
    posts = "".join(f"<p>Post {word}. {ENGLISH[3:]}</p>" for word in ("one", "two", "three"))
    assert len(dropped(f"<div>{posts}</div><noscript>{posts}</noscript>", is_forum=True)) == 3
    assert not dropped(f"<div>{posts[: posts.index('</p>')]}</div><noscript>{posts}</noscript>", is_forum=True)
