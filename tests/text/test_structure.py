import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.text.structure import LineKind, prose_of, read_structure, structure_shares
from datapipe_assets.text.utf8 import as_utf8
from tests.samples import CHINESE

LETTERS = dict(zip(LineKind, "_phltcfvq", strict=True))
SENTENCE = "The kettle had been on the stove for an hour, and nobody in the house had thought to take it off again."
SONG = """The road runs down to the water
The boats are all asleep
And we will be home by morning

The moon is over the orchard
The snow is lying deep
And we will be home by morning"""
PIECES = [
    *"ab Z1.:;\t\n\n\n|$`~#>-*_[](){}<=\\中。•",
    "```",
    "$$",
    "\\begin{align}",
    "\\end{align}",
    "  ",
    "](",
    "x = f(y);",
]
markdown = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


def kinds(*texts):
    return "".join(LETTERS[kind] for kind in read_structure(as_utf8(pl.Series(texts))).kinds)


def prose(text):
    return prose_of(pl.Series([text]))[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Title\n\nSome words.\n\n- one\n  more of it\n1. two\n\n> said\n> twice", "h_p_lll_qq"),
        ("Title\n=====\n#hashtag\n第三章 风雪\n\\section{Sets}", "hhphh"),
        ("• a\n* b\n(3) c\niv. d\n一、总则\n（二）范围\n①准备\n1.打开\n●注意\n\\item e", "l" * 10),
        ("2019. A year.\n-5 degrees\n3.5 million came\nJ. Smith agreed", "pppp"),
        ("For the dough\n\n2 cups flour\nSalt\n1/2 cup milk", "p_lll"),
        ("```py\n# note\n\n- x\n```\nAfter.", "cccccp"),
        ("````\n```\nx\n```\n````\nAfter.", "cccccp"),
        ("~~~\nmake all\n~~~\nAfter.", "cccp"),
        ("- item\n  ```\n  Some text.\n  ```\n> ```\n> Quoted.\n> ```\nAfter.", "lccccccp"),
        ("Before.\n```sh\nnever closed\n\nMore.", "pcccc"),
        ("```x``` is inline.\nAfter.", "pp"),
        (f"~~~\n\n{SENTENCE}\n~~~\n{SENTENCE}\n~~~", "p_pppp"),
        ("---\ntitle: Notes\n---\nAfter.", "cccp"),
        ("Run it:\n\n    make install\n\n    make check\n\nAfter.", "p_ccc_p"),
        (f"Before.\n\n    {SENTENCE}\n\n    他推开门，外面正下着雪。", "p_p_p"),
        (
            f"{SENTENCE}\nimport os\n\n# Say it\ndef f(x):\n    It is said to all who ask.\n    return x\n{SENTENCE}",
            "pccccccp",
        ),
        ("int main() {\nputs(name);\n}\nAfter that it stops.", "cccp"),
        (">>> sorted(names)\n['Al', 'Bo']\n\nAfter.", "cc_p"),
        ("Call f(x) when the list is long; it is slow otherwise;\nSee also[edit]\nNotes[edit]", "ppp"),
        ("$$x^2$$\n$$\na\n= b\n$$\n\\[\nc\n\\]\nAfter.", "ffffffffp"),
        ("so that $$\na\n$$\nAfter.\n$$ never closed", "pffpp"),
        ("\\begin{proof}\nIt is clear enough.\n\\begin{align*}\na &= b\n\n\\end{align*}\n\\end{proof}", "fpfffff"),
        ("| a | b |\n| --- | --- |\n| 1 | 2 |\n\na | b\n--|--\n1 | 2", "ttt_ttt"),
        ("Name    Age  Town\nAnn      31  York\nBartholomew\nBo           Hull\n" + SENTENCE, "ttttp"),
        ("a\tb\nc\td\n\n姓名  年龄\nAnn   31", "tt_tt"),
        ("Home | News | Shop\nTerms | Privacy", "pp"),
        ("It was late.  We left.\nIt was cold.  We ran.", "pp"),
        (f"{SENTENCE}\n{SONG}\n{SENTENCE}", "pvvv_vvvp"),
        ("春江潮水平，明月海上生。\n远山含暮色，孤舟听雨声。", "vv"),
        (
            "Home\nAbout Us\nOur Latest News\nFind a store near you\nSign up for our newsletter\nTrack your order",
            "p" * 6,
        ),
        ("网站首页\n关于我们\n产品中心\n新闻动态\n联系我们", "p" * 5),
    ],
)
def test_each_line_has_its_kind(text, expected):
    assert kinds(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Title\n\n```\nx = {}\n```\n\n- one\n2. two\n\n> said\n\n---\n\n$$x$$", "Title\n\none\ntwo\n\nsaid"),
        ("Call `f(x)` if $n > 1$ or \\(m\\), and $$k$$.", "Call if or, and."),
        ("设$x$为整数，调用`f`。", "设为整数，调用。"),
        ("A **bold** _word_, [a link](http://a.example) ![alt](b.png) and<br>more", "A bold word, a link and more"),
        ("An \\emph{old} result~\\cite{a}\\index{b}", "An old result~"),
        ("| Town | People |\n| --- | --- |\n| York | 200 |", "Town People\nYork"),
        ("```\nonly code\n```", ""),
        (None, ""),
    ],
)
def test_prose_is_the_natural_language_alone(text, expected):
    assert prose(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5 and $10, or $5-$10, or 5$ and 10$, or US$5 or A$7.",
        "售价$5，原价$10。",
        "Set $HOME and $PATH, then go to $HOME/$USER for $$$.",
        "2 * 3 * 4 is more than snake_case_name, f**k it, if a < b and c > d [1].",
        "I don`t know and can`t say.",
        SONG,
        CHINESE[0].strip(),
    ],
)
def test_plain_prose_stays_as_it_is(text):
    assert prose(text) == text
    assert structure_shares(pl.Series([text])).row(0) == (0, 0, 0)


def test_shares_count_characters_inline_ones_too():
    shares = structure_shares(pl.Series(["中文 `ab` $x$ end", "```\nabcd\n```\n$$x$$\nWords"]))
    assert shares.select("code_share", "math_share").rows() == [(4 / 15, 3 / 15), (10 / 20, 5 / 20)]


@given(st.lists(markdown, min_size=1, max_size=4))
def test_a_text_reads_the_same_in_any_batch(texts):
    assert kinds(*texts) == "".join(kinds(text) for text in texts)
    assert len(kinds(*texts)) == sum(text.count("\n") + 1 for text in texts)
    found = prose_of(pl.Series(texts)).to_list()
    assert found == [prose(text) for text in texts]
    assert all(len(words) <= len(text) for words, text in zip(found, texts, strict=True))
