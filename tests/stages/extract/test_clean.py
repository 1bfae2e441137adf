import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.stages.extract.clean import clean_text


@pytest.mark.parametrize(
    ("dirty", "clean"),
    [
        ("cafe\u0301", "café"),
        ("It’s fine\nItâ€™s a cafÃ©", "It’s fine\nIt's a café".replace("'", "’")),
        ("你好，世界".encode().decode("latin-1"), "你好，世界"),
        ("\ufeffa\x00b\u200bc\u00add\u202ee\u200df\ud800", "abcdef"),
        ("a \u00a0\t b  \r\n\r\n\r\n\r\nc\rd\u2028e", "a b\n\nc\nd\ne"),
        (
            "It was late.  We left. \nIt was  cold.\u3000\n \n\n```\na  b\n```  ",
            "It was late. We left.\nIt was cold.\n\n```\na  b\n```",
        ),
        ("\u3000\u3000第一段。\n\n\n", "第一段。"),
    ],
)
def test_dirt_goes(dirty, clean):
    assert clean_text(dirty) == clean


@pytest.mark.parametrize(
    "text",
    [
        "他说：“你好！（真的）”……１２３，《书》；——",
        "def f():\n    if a:\n\t\treturn  1\n\nf()",
        '```python\nassert "a    b" == x \n\n\n\n y  = 1\n```',
        "Name      Age   Town\nAlice      31   Leeds\nBob             York",
        "  a  b\n 1  2\n22  3",
        "Split `a    b` in two.",
        "မြန်\u200cမာ",
        "Voilà « déjà », NÃO, „Spaß“, x² ½ ﬁ",
        "👩\u200d🔬 می\u200cخواهم",
    ],
)
def test_sound_text_is_left_alone(text):
    assert clean_text(text) == text


@given(st.text(" \t\n\r\u00a0\u3000\u200b\u200d\u0301\x00ae中。`|"))
def test_cleaning_twice_changes_nothing_more(text):
    assert clean_text(clean_text(text)) == clean_text(text)


def test_every_character_comes_out_normalized():
    texts = ["a" + "".join(map(chr, range(first, first + 4))) for first in range(0xA0, 0x10000, 4)]
    assert all(unicodedata.is_normalized("NFC", clean_text(text)) for text in texts)


def test_an_endless_run_of_accents_does_not_hang():
    assert len(clean_text("x" + "\u0301\u0316" * 500_000)) == 1_000_001
