from collections import Counter

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datapipe_assets.recipe.loading import PRESETS, load_recipe
from datapipe_assets.recipe.rule_table import RULES
from datapipe_assets.recipe.rules import Rules
from datapipe_assets.resources.rule_profile_model import profile_of
from datapipe_assets.stages.rules.signals import measure_signals
from datapipe_assets.stages.rules.verdict import rule_doubts, rule_fates
from tests.samples import CHINESE, ENGLISH, gibberish

GOOD = ENGLISH[0]
LINES = [f"The {gibberish(number, lines=1)[:-1]} and more" for number in range(12)]


FINEWEB = load_recipe(PRESETS["fineweb"]).rules
CODE = "```c\n" + "".join(f"#define N{n} {{ {n} | 0x{n} }}\nbreak;\n" for n in range(40)) + "```"
TABLE = "| n | square |\n| --- | --- |\n" + "\n".join(f"| {n} | {n * n} |" for n in range(150))
FORMULAS = "\n\n".join(f"$$\\frac{{x_{n}}}{{{n}}} = y^{n}$$" for n in range(60))


def signals(texts, language="en", kind="web", method="prose"):
    documents = pl.DataFrame({"text": texts, "language": language, "url": None, "license": None}).cast(pl.String)
    return measure_signals(documents, kind, True, method).hstack(documents.select("language", "license"))


def fate(text, language="en", kind="web", **keys):
    rules = Rules(**keys)
    return rule_fates(signals([text], language, kind, rules.method), rules, kind)[0]


def doubt(text, language="en", **keys):
    return rule_doubts(signals([text], language), Rules(**keys), "web")[0]


def published_fate(text, language="en"):
    return fate(text, language, method="published", strict=True)


@pytest.mark.parametrize(("texts", "language"), [(CHINESE, "zh"), (ENGLISH, "en")])
def test_good_articles_pass(texts, language):
    found = signals(texts, language)
    assert set(rule_fates(found, Rules(), "web")) == {"kept"}
    assert set(rule_doubts(found, Rules(), "web")) == {None}


@pytest.mark.parametrize(
    ("reason", "text"),
    [
        ("too_short", GOOD[:150]),
        ("too_few_words", "Extraordinarily " * 20),
        ("few_letters", GOOD + " 1234567" * 400),
        ("few_distinct_lines", "\n".join(LINES[:1] * 9)),
        ("lorem_ipsum", GOOD + " Lorem Ipsum."),
        ("copyright_signs", GOOD + " ©" * 6),
        ("error_page", "404: Page Not Found. " + GOOD),
        ("repeated_5grams", " ".join(LINES[:1] * 9)),
        ("duplicate_paragraphs", "\n\n".join(LINES[:6] + LINES[:3])),
        ("duplicate_lines", "\n".join(LINES[:6] + LINES[:3])),
        ("top_ngram", " cheap watches ".join(gibberish(1).split()[:60])),
        ("duplicate_ngrams", " ".join(LINES[:6] + LINES[:2])),
        ("word_length", " ".join(word * 3 for word in gibberish(1).split())),
        ("many_hashes", gibberish(1).replace(" ", " #", 30)),
        ("bullet_lines", "\n".join(f"- {line}." for line in LINES)),
        ("ellipsis_lines", "\n".join(f"{line}..." for line in LINES)),
        ("few_alphabetic_tokens", GOOD + " ".join(f"{number}" for number in range(150))),
        ("few_stop_words", gibberish(1)),
        ("curly_bracket", GOOD + "\nfunction main() { return"),
        ("few_sentences", " ".join(LINES).replace(".", "") + "."),
        ("unpunctuated_lines", "\n".join(LINES)),
        ("short_lines", GOOD + "".join(f"\n{line[4:22]}." for line in [*LINES, *gibberish(99).split("\n")])),
    ],
    ids=lambda value: value[:22],
)
def test_each_published_rule_names_its_reason(reason, text):
    assert published_fate(text) == reason


@pytest.mark.parametrize(
    ("reason", "text"),
    [
        ("too_short", GOOD[:100]),
        ("boilerplate", GOOD[:150] + "\nThis site uses cookies to give you the best experience." * 4),
        ("few_letters", GOOD[:200] + " 1234567" * 400),
        ("repeated_5grams", " ".join(LINES[:1] * 9)),
        ("top_ngram", " cheap replica watches ".join(gibberish(1).split()[:60])),
    ],
    ids=lambda value: value[:22],
)
def test_certain_junk_is_dropped(reason, text):
    assert fate(text) == reason


def test_an_advisory_rule_drops_only_when_the_recipe_sets_it():
    text = GOOD + " Printers call it lorem ipsum."
    assert (fate(text), doubt(text)) == ("kept", "lorem_ipsum")
    assert (fate(text, max_lorem_ipsum=0), fate(text, strict=True)) == ("lorem_ipsum", "lorem_ipsum")
    assert (doubt(text, max_lorem_ipsum=False), doubt(text, max_lorem_ipsum=3), doubt(text, enabled=False)) == (
        None,
    ) * 3


@pytest.mark.parametrize("block", [CODE, TABLE, FORMULAS], ids=["code", "table", "formulas"])
@pytest.mark.parametrize("prose", [GOOD, "# Squares\n\nAs `f({})` or $x^{2}$ gives:"], ids=["article", "caption"])
def test_rules_judge_the_prose_alone(prose, block):
    text = f"{prose}\n\n{block}"
    assert (fate(text), doubt(text)) == ("kept", None)
    assert published_fate(text) != "kept"
    assert signals([text])["characters"][0] == len(text)


def test_a_login_page_is_in_doubt_and_an_article_on_passwords_is_not():
    page = "Hier können Sie sich einloggen. Ihr Passwort ist geheim. Ein neues Passwort gilt nur eine Stunde. "
    assert doubt(page + GOOD[:400], "de") == "login_page"
    assert doubt(page + " ".join(ENGLISH[:2])) is None


def test_a_refrain_is_no_repetition():
    verses = [
        "The kettle sings upon the hob",
        "The cat is on the stair",
        "The rain is at the window",
        "The fire is low",
    ]
    refrain = "So pull your chair up closer now\nAnd we will sing it once again\nAnd never mind the wind outside"
    found = signals(["\n\n".join(f"{verse}\n{refrain}" for verse in verses)]).row(0, named=True)
    assert found["duplicate_line_share"] == found["duplicate_5gram_characters"] == 0


def test_shares_of_structure_are_signals():
    found = signals([CODE, FORMULAS, TABLE, GOOD]).select("code_share", "math_share", "table_share")
    assert found.rows() == [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0)]
    assert fate(CODE, max_code_share=0.5) == "much_code"


def test_markdown_changes_no_published_signal():
    first, second = LINES[0], " ".join(LINES[1:4])
    markdown = (
        f"## Two words\n\n{first}\n\n```sh\nls -l /tmp\n```\n\n| a b | c |\n| --- | --- |\n\n> {second}\n\n{first}"
    )
    plain = f"Two words\n{first}\nls -l /tmp\na b | c\n{second}\n{first}"
    found = signals([markdown, plain], method="published").drop("removed_lines", "code_share", "table_share")
    assert found.row(0, named=True) == found.row(1, named=True)


def test_the_fineweb_preset_drops_as_published():
    texts = [GOOD, GOOD + "\n\n```js\nfunction main() { return 1 }\n```"]
    assert rule_fates(signals(texts, method=FINEWEB.method), FINEWEB, "web").to_list() == ["kept", "curly_bracket"]


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        (
            "th",
            "ชาวบ้านที่อยู่ริมแม่น้ำเริ่มปลูกข้าวในเดือนมิถุนายนของทุกปี เมื่อฝนตกหนักน้ำจะไหลเข้านาและ"
            "พาดินใหม่มาให้ เด็กๆ ช่วยพ่อแม่จับปลาหลังเลิกเรียน ส่วนคนแก่นั่งสานตะกร้าอยู่ใต้ถุนบ้าน พอ"
            "ถึงฤดูหนาวทุกคนจะมาเกี่ยวข้าวด้วยกันจนเสร็จ แล้วจัดงานเลี้ยงใหญ่ที่วัด",
        ),
        (
            "ja",
            "川の近くに住む人々は、毎年六月になると田植えを始めます。雨が強く降ると水が田んぼに流れ込み"
            "、新しい土を運んできます。子どもたちは放課後に両親を手伝い、お年寄りは家の前でかごを編みま"
            "す。秋には村中が集まって稲を刈り、お寺で大きな祭りを開きます。その夜は遅くまで太鼓の音が谷"
            "に響きます。",
        ),
        (
            "hi",
            "नदी के किनारे रहने वाले लोग हर साल जून में धान लगाते हैं। तेज़ बारिश होने पर पानी खेतों मे"
            "ं भर जाता है और नई मिट्टी लाता है। बच्चे स्कूल के बाद मछली पकड़ने में मदद करते हैं, जबकि ब"
            "ुज़ुर्ग घर के सामने टोकरियाँ बुनते हैं। सर्दियों में पूरा गाँव मिलकर फ़सल काटता है।",
        ),
    ],
    ids=lambda value: value[:2],
)
def test_a_paragraph_in_another_script_passes(language, sentences):
    assert (fate(sentences, language), doubt(sentences, language)) == ("kept", None)
    assert signals([sentences], language)["stop_words"][0] >= 3
    assert doubt(gibberish(1), language) is not None


def test_profiles_name_only_rules_and_any_language_has_one():
    assert set(profile_of("th").bounds) | set(profile_of("unheard of").bounds) <= {rule.key for rule in RULES}
    assert (fate(GOOD, None), doubt(GOOD, None)) == ("kept", None)


def test_a_long_text_is_counted_whole():
    assert signals(["中文，word " * 200_000], kind="books")["words"][0] == pytest.approx(400_000, abs=2)


def test_no_documents_give_the_same_columns():
    assert signals([]).schema == signals([None]).schema == signals([GOOD], method="published").schema


def test_chinese_is_counted_in_words():
    by_dictionary = signals(CHINESE, "zh", method="published")["words"].sum()
    assert signals(["我们在北京大学学习。"], "zh", method="published")["words"][0] == 4
    assert signals(CHINESE, "zh")["words"].sum() == pytest.approx(by_dictionary, rel=0.1)
    assert fate("".join(CHINESE[0].split("\n")[:1]) * 9, "zh") == "repeated_5grams"


def test_numbers_and_addresses_are_single_tokens():
    found = signals(["It's 1,000.5 at https://a.example/b-c, (see a.b)..."])
    assert found["words"][0] == 7 and found["alphabetic_token_share"][0] == pytest.approx(6 / 11)


def test_web_rules_spare_other_kinds():
    novel, formulas = gibberish(1, lines=8_000), "\n".join(f"\\frac{{x_{n}}}{{{n}}} = y^{n}" for n in range(60))
    assert (doubt(novel), fate(novel, kind="books", strict=True)) == ("too_long", "kept")
    assert (published_fate(formulas), fate(formulas, kind="math", method="published")) == ("few_letters", "kept")


def test_bounds_by_language_and_kind():
    assert fate(GOOD, min_words=5000) == "too_few_words"
    assert fate(GOOD, min_words=5000, languages={"EN": {"min_words": False}}) == "kept"
    assert fate(GOOD, kind="books", min_words=5000) == "kept"
    assert fate(GOOD, kind="books", kinds={"books": {"min_words": 5000}}) == "too_few_words"
    assert (fate(GOOD + " ©", max_copyright_signs=0), fate("x", enabled=False)) == ("copyright_signs", "kept")


@given(st.lists(st.sampled_from(["a", "bb", "ccc"]), min_size=5, max_size=60))
def test_repeats_agree_with_counting_by_hand(words):
    text = " ".join(words)
    found = signals([text]).row(0, named=True)
    grams = [tuple(words[start : start + 5]) for start in range(len(words) - 4)]
    assert found["repeated_5gram_share"] == pytest.approx((len(grams) - len(set(grams))) / len(words))
    ((top, times),) = Counter(map(" ".join, zip(words, words[1:], strict=False))).most_common(1)  # noqa: RUF007
    assert found["top_2gram_characters"] == pytest.approx(len(top) * times * (times > 1) / len(text))


@settings(max_examples=25)
@given(
    st.lists(st.text(st.sampled_from("ab 1.,'’\n中。-:/{…#|`"), max_size=40), min_size=1, max_size=5),
    st.sampled_from(["en", "zh"]),
    st.sampled_from(["prose", "published"]),
)
def test_signals_do_not_depend_on_the_batch(texts, language, method):
    alone = [signals([text], language, method=method) for text in texts]
    assert signals(texts, language, method=method).equals(pl.concat(alone))
