"""Whatever the network thinks of single blocks, the main text's structure is left without holes."""

import numpy as np
import pytest

from datapipe_assets.stages.extract.layout.reader import read_layout
from datapipe_assets.stages.extract.markdown.writer import block_texts
from datapipe_assets.stages.extract.model.choice import choose_blocks
from datapipe_assets.stages.extract.scan.parser import parse

MAIN = "<p>Likely, since it is a whole sentence of the article, with a beginning and an end.</p>"
STRUCTURES = [
    "<pre>x</pre>",
    "<p>$$x$$</p>",
    "<ul><li>x<li>x</ul>",
    "<table><tr><td>x<td>x<tr><td>x<td>x</table>",
    "<dl><dt>x<dd>x</dl>",
    "<h2>x</h2><h3>x</h3>",
]


def dropped(html):
    """The network is taken to believe in the blocks that say so, and in no other."""
    page = read_layout(parse(html.encode()))
    texts = block_texts(page)
    keep = choose_blocks(page, np.array([float("Likely" in text) for text in texts]))
    return [text for text, is_kept in zip(texts, keep, strict=True) if not is_kept]


@pytest.mark.parametrize("structure", STRUCTURES)
def test_structure_stays_inside_main_text_and_goes_outside_it(structure):
    assert not dropped(f"<article>{MAIN}<div>{structure}</div>{MAIN}</article>")
    aside = f"<aside><p>Other</p>{structure}<p>Other</p><p>Other</p></aside>"
    assert len(dropped(f"<article>{MAIN}{aside}{MAIN}</article>")) == 3 + structure.count("x")


@pytest.mark.parametrize("structure", STRUCTURES[:-1])
def test_main_text_may_end_in_a_structure(structure):
    assert not dropped(f"<article>{MAIN * 3}{structure}</article>")


def test_a_list_or_table_that_is_mostly_kept_is_whole():
    assert not dropped("<ul><li><a href=x>x</a><li>Likely so<li>Likely too</ul>")
    assert not dropped("<table><tr><td>x<td>x<tr><td>Likely, and so on<td>Likely too</table>")


def test_a_list_of_links_and_its_heading_still_go():
    assert dropped(f"{MAIN}<h3>Related</h3><ul><li><a href=x>Read me</a></ul>{MAIN}") == ["Related", "Read me"]


def test_a_heading_stays_though_its_edit_link_goes():
    heading = "<div><h2>History</h2><a href=x>编辑</a></div>"
    assert dropped(f"<article>{MAIN}{heading}{MAIN}</article>") == ["编辑"]
