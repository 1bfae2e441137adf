"""Fuzzes our HTML parser against Lexbor, on generated pages and on mutations of them and of any real ones given.

NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) python -m tests.stages.extract.fuzz ROUNDS [PAGES.parquet...]
"""

import random
import sys
from collections import Counter
from html import unescape
from unittest.mock import patch

import numpy as np
from selectolax.lexbor import LexborHTMLParser

from datapipe_assets.resources.extractor_model import load_extractor
from datapipe_assets.stages.extract.engine import all_text, main_text
from datapipe_assets.stages.extract.fates import Refused
from datapipe_assets.stages.extract.layout.reader import read_layout
from datapipe_assets.stages.extract.model.features import describe
from datapipe_assets.stages.extract.scan import tags
from datapipe_assets.stages.extract.scan.parser import parse

CONTINUATION_BYTE = 0xA5
NESTING = "div p ul ol li dl dt dd h2 h3 blockquote section pre span x-y"
SHOWN = f"{NESTING} a b i font code sup sub table tbody tr td th caption form"
TEXT = [
    "word",
    "Z",
    "字",
    "é",
    "😀",
    " ",
    "\n",
    "\t",
    "\r\n",
    '"',
    "&amp;",
    "&eacute",
    "&#x4e2d;",
    "&#150;",
    "&x;",
    "< ",
    ">",
]
TOKENS = [
    *["<br>", "</br>", "<hr>", "<img src=x>", "<a href='x>y' title=\"<p>\">", "<DIV id=a/>", "<?php x ?>", "</ x>"],
    *["<!-- <p> -->", "<!-->", "<!--a--!>", "<script>'<p>'</script>", "<script><!--<script></script>--></script>"],
    *["<style>p{}</STYLE >", "<textarea><p></textarea>", "<title>a</title>", "<xmp><b>x</xmp>", "<body>", "</html>"],
]
ODD_TAGS = (
    "svg math mi mfrac msubsup annotation mjx-container mjx-msup select template noscript ruby rt nav script title"
)
ODD_ATTRIBUTES = [
    *["hidden", "start=7", "reversed", "colspan=3", "rowspan=999", "href=#a", "data-cfemail=5a2e33", "data-tex='\\x'"],
    *["type=math/tex", "type=application/ld+json", "alt='$x^2$'", "src='latex.php?latex=%5Cx'", "role=tabpanel"],
    *[f"class={name}" for name in ("line", "gutter", "katex", "math", "dropcap", "crayon-pre", "fragment", "flex")],
    *[f"style={rule}" for rule in ("display:block", "display:inline", "white-space:pre", "white-space:pre-wrap")],
]
ODD_TEXT = [
    "1",
    "2\n",
    "\\(",
    "\\)",
    "\\[",
    "\\]",
    "$$",
    "```",
    "|",
    "\x01",
    "\x10",
    "\x14",
    "\0",
    "&nGt;",
    "\xa0",
    "é\xa0",
]


def generated(rng, names, others, attributes=("",)):
    names = names.split()
    pieces = []
    for _ in range(rng.randrange(60)):
        name, draw = rng.choice(names), rng.random()
        tag = f"<{name} {rng.choice(attributes)}>" if draw < 0.35 else f"</{name}>"
        pieces.append(tag if draw < 0.55 else rng.choice(others))
    return "".join(pieces)


def odd_page(rng):
    return generated(rng, f"{SHOWN} {ODD_TAGS} img button", TEXT + TOKENS + ODD_TEXT, ["", *ODD_ATTRIBUTES]).encode()


def mutated(rng, html):
    """Cuts, copies and splices at random bytes, so inside tags, references and characters too."""
    for _ in range(rng.randint(1, 6)):
        start = rng.randint(0, len(html))
        end = start + rng.choice([0, 1, 5, 100, 5000, len(html)])
        piece = html[start:end][:20]
        html = html[:start] + rng.choice([b"", rng.randbytes(3), piece * 300, odd_page(rng)]) + html[end:]
    return html


def letters(text):
    return [character for character in text if character.isalnum()]


def plain_parse(html):
    tree = LexborHTMLParser(f"<!doctype html><body>{html}")
    tree.strip_tags(["script", "style", "textarea", "title"])
    return tree.body


def check_text(html):
    """No letter is lost, added or moved, except that a browser moves stray text out of a table."""
    ours = letters(read_layout(parse(html.encode()), keeps_menus=True).text.tobytes().decode())
    theirs = letters(plain_parse(html).text())
    assert Counter(ours) == Counter(theirs) if "<table" in html else ours == theirs, html


def check_nesting(html):
    """Each letter lies inside the same elements."""
    tree, ours, theirs = parse(html.encode()), [], []
    for number, node in enumerate(tree.nodes):
        if node["tag"] == tags.TEXT:
            around = [tags.NAMES[each["tag"]] for each in tree.nodes[1:number] if each["end"] > number]
            ours += [(letter, around) for letter in letters(unescape(tree.html[node["start"] : node["stop"]].decode()))]

    def walk(node, around):
        for child in node.iter(include_text=True):
            if child.is_text_node:
                theirs.extend((letter, around) for letter in letters(child.text()))
            elif child.is_element_node:
                walk(child, [*around, child.tag.replace("x-y", "x")])

    walk(plain_parse(html), [])
    assert ours == theirs, html


def results_with_memory_of(byte, html, model):
    """All that is made of a page, when each new buffer starts full of this byte."""

    def used_memory(shape, dtype=float):
        array = np.zeros(shape, dtype)
        if byte:
            array.view(np.uint8).fill(byte)
        return array

    with patch("numpy.empty", used_memory):
        tree = parse(html)
        page = read_layout(tree)
        features = [each.tobytes() for each in describe(page, model.word_weights)] if len(page.blocks) else []
        return all_text(tree) + main_text(tree, model) + all_text(parse(html, is_xml=True)), features


def check_survival(html, model):
    """Any bytes give the same text whatever memory held before, with none of our marks left in it."""
    try:
        one, other = (results_with_memory_of(byte, html, model) for byte in (0, CONTINUATION_BYTE))
    except Refused:
        return
    assert one == other, html
    assert not {character for character in one[0] if character < " "} - set("\t\n\x1b"), html


def fuzz(rounds, real_pages=()):
    rng, model = random.Random(0), load_extractor("embedded:extractor.npz")
    for _ in range(rounds):
        check_text(generated(rng, SHOWN, TEXT + TOKENS))
        check_nesting(generated(rng, f"{NESTING} button", TEXT))
        check_survival(odd_page(rng), model)
        check_survival(mutated(rng, rng.choice(real_pages) if real_pages else odd_page(rng)), model)


if __name__ == "__main__":
    import polars as pl

    fuzz(int(sys.argv[1]), [html for file in sys.argv[2:] for html in pl.read_parquet(file)["html"]])
