import base64
import random
import unicodedata

import polars as pl
import pytest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.language import Language
from datapipe_assets.recipe.loading import PRESETS, load_recipe
from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.language import load_language_model
from datapipe_assets.resources.model_file import locate
from datapipe_assets.stages.language.detection import (
    LANGUAGE_COLUMNS,
    check_languages,
    detect_languages,
    language_fate,
    least_score,
)

MODEL = load_language_model(locate(Language().model))
RIVER = {
    "en_Latn": "The river rises in the hills and reaches the sea after forty miles. Farmers take their water from it.",
    "zh_Hans": "这条河发源于山区，流经四十公里后注入大海。农民用河水灌溉田地。",
    "zh_Hant": "這條河發源於山區，流經四十公里後注入大海。農民用河水灌溉田地。",
    "ja_Jpan": "この川は山間部に源を発し、四十キロ流れて海に注いでいます。",
    "ko_Hang": "이 강은 산에서 시작하여 사십 킬로미터를 흐른 뒤 바다에 이릅니다.",
    "de_Latn": "Der Fluss entspringt in den Bergen und mündet nach vierzig Kilometern ins Meer. Viele brauchen ihn.",
    "fr_Latn": "La rivière prend sa source dans les collines et rejoint la mer après quarante kilomètres.",
    "es_Latn": "El río nace en las montañas y llega al mar después de cuarenta kilómetros.",
    "tr_Latn": "Irmak dağlardan doğar ve kırk kilometre sonra denize ulaşır. Çiftçiler tarlalarını onunla sular.",
    "vi_Latn": "Con sông bắt nguồn từ vùng núi và đổ ra biển sau bốn mươi cây số.",
    "id_Latn": "Sungai ini berhulu di pegunungan dan bisa mencapai laut setelah empat puluh kilometer.",
    "ms_Latn": "Sungai ini penting kerana penduduk kampung boleh mendapatkan air secara percuma, iaitu tanpa bayaran.",
    "da_Latn": "Åen udspringer i bakkerne og løber ud i havet efter fyrre kilometer. Bønderne bruger meget af vandet.",
    "no_Latn": "Elva har sitt utspring i fjellet og renner ut i sjøen etter førti kilometer. Bøndene bruker den mye.",
    "hr_Latn": "Rijeka izvire u planinama, a tijekom siječnja tisuće ljudi dolaze vlakom kako bi je vidjeli.",
    "sr_Latn": "Reka izvire u planinama i posle četrdeset kilometara se uliva u more, gde uvek ima mnogo dece.",
    "sr_Cyrl": "Река извире у планинама и после четрдесет километара се улива у море.",
    "ru_Cyrl": "Река берёт начало в горах и через сорок километров впадает в море.",
    "el_Grek": "Το ποτάμι πηγάζει από τα βουνά και φτάνει στη θάλασσα μετά από σαράντα χιλιόμετρα.",
    "ar_Arab": "ينبع النهر من الجبال ويصل إلى البحر بعد أربعين كيلومترا.",
    "hi_Deva": "यह नदी पहाड़ों से निकलती है और चालीस किलोमीटर बाद समुद्र में मिल जाती है।",
    "bn_Beng": "নদীটি পাহাড় থেকে উৎপন্ন হয়ে চল্লিশ কিলোমিটার পরে সমুদ্রে গিয়ে মিশেছে।",
    "th_Thai": "แม่น้ำสายนี้มีต้นกำเนิดบนภูเขาและไหลลงสู่ทะเล",
    "km_Khmr": "ទន្លេនេះមានប្រភពនៅលើភ្នំ ហើយហូរចូលទៅក្នុងសមុទ្រ។",
    "my_Mymr": "ဤမြစ်သည် တောင်ပေါ်မှ စတင်၍ ပင်လယ်ထဲသို့ စီးဝင်သည်။",
    "am_Ethi": "ወንዙ ከተራሮች ተነስቶ ከአርባ ኪሎ ሜትር በኋላ ወደ ባሕር ይገባል።",
}
ENGLISH, CHINESE, GERMAN = RIVER["en_Latn"], RIVER["zh_Hans"], RIVER["de_Latn"]
CODE = "def lvl(xs, k=3):\n    acc = {x: np.sqrt(x) for x in xs[:k]}\n    return json.dumps(acc, indent=2)\n" * 30


def tag(text, thresholds=None):
    settings = Language(thresholds=thresholds) if thresholds else Language()
    found = detect_languages(pl.Series([text]), MODEL, settings.excerpt_bytes)
    return found.with_columns(fate=language_fate(settings, "web")).row(0, named=True)


@pytest.mark.parametrize("name", RIVER)
def test_every_language_is_named_and_kept_under_one_threshold(name):
    text = RIVER[name]
    for written in (text, text.upper(), unicodedata.normalize("NFD", text)):
        found = tag(written, {name[:2]: 0.8})
        assert (f"{found['language']}_{found['script']}", found["fate"]) == (name, "kept")


def test_the_multilingual_preset_keeps_every_language_and_the_default_two():
    found = detect_languages(pl.Series(list(RIVER.values())), MODEL, 1200)
    kept = found.filter(language_fate(load_recipe(PRESETS["multilingual"]).language, "web") == "kept")
    assert len(kept) == len(RIVER)
    assert found.filter(language_fate(Language(), "web") == "kept")["language"].to_list() == ["en", "zh", "zh"]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", f"## Usage\n\n```python\n{CODE}```"),
        ("en", f"```python\n{CODE}```"),
        ("en", f"Usage\n{CODE}"),
        ("en", "We now prove the bound.\n" + r"$$\sum_{i=1}^n \alpha_i \xi_i \le \frac{\pi}{\sqrt{2}}$$" * 40),
        ("en", ENGLISH.translate({point: point + 0xFEE0 for point in range(0x41, 0x7B)})),
        ("en", "The Forbidden City (紫禁城) stands in Beijing (北京), to the north of Tiananmen (天安门) Square."),
        ("de", f"{GERMAN}\n\n```python\n# Return the square root of each of the first values.\n{CODE}```"),
        ("ru", "```\n" + RIVER["ru_Cyrl"] * 9 + "\n```"),
        ("zh", f"{CHINESE}\n\n```python\n# Return the square root of each of the first values.\n{CODE}```"),
        ("zh", "在 Kubernetes 中，Deployment 通过 ReplicaSet 管理 Pod，再由 Ingress Controller 转发 HTTP request。"),
        ("zh", "佢哋今朝去咗邊度食飯，我都唔知。你得閒嘅話就打個電話畀我啦。"),
        ("zh", "子曰：學而時習之，不亦說乎？有朋自遠方來，不亦樂乎？"),
        ("ja", "東京都知事選挙管理委員会は、投票所入場整理券を発送した。"),
        ("th", "วิธีติดตั้ง Docker Desktop บน Windows และใช้งานร่วมกับ Visual Studio Code"),
    ],
    ids=lambda value: value[:20],
)
def test_code_formulas_and_terms_do_not_change_the_language(language, text):
    found = tag(text, {language: 0.8})
    assert (found["language"], found["fate"]) == (language, "kept")


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "| 12 | 13 |\n| --- | 14.5 |",
        "ދިވެހިރާއްޖެއަކީ އިންޑިޔާ ކަނޑުގައި އޮންނަ ޖަޒީރާ ޤައުމެކެވެ",
        base64.b64encode(random.Random(0).randbytes(300)).decode(),
        CHINESE.encode().decode("gbk", "replace"),
        RIVER["ru_Cyrl"].encode("cp1251").decode("cp1252"),
    ],
    ids=["null", "empty", "numbers", "a script not learnt", "base64", "garbled Chinese", "garbled Russian"],
)
def test_what_is_in_no_known_language_is_never_kept(text):
    found = tag(text, {"*": 0.1})
    assert (found["language"], found["language_score"], found["fate"]) == ("und", 0, "uncertain_language")


@pytest.mark.parametrize("repeats", [1, 30])
@pytest.mark.parametrize("names", [("en_Latn", "zh_Hans"), ("de_Latn", "fr_Latn"), ("ru_Cyrl", "th_Thai", "es_Latn")])
def test_a_mix_is_kept_if_all_its_languages_are_wanted(names, repeats):
    text = "\n".join(RIVER[name] for name in names for _ in range(repeats))
    found = tag(text, {name[:2]: 0.8 for name in names})
    assert found["fate"] == "kept"
    assert {found["language"], *(other["language"] for other in found["other_languages"])} == {n[:2] for n in names}
    assert tag(text, {found["language"]: 0.8})["fate"] == "uncertain_language"


def test_the_script_is_that_of_the_main_language():
    assert tag("\n".join([ENGLISH, RIVER["ru_Cyrl"], ENGLISH]))["script"] == "Latn"
    assert tag("\n".join([RIVER["zh_Hant"], ENGLISH, RIVER["zh_Hant"]]))["script"] == "Hant"


def test_a_long_text_is_judged_by_more_than_its_opening():
    assert tag("Sign in to read the whole story. " * 40 + GERMAN * 400)["language"] == "de"


@pytest.mark.parametrize("excerpt_bytes", [100, 1200])
def test_any_text_gets_sound_scores_whatever_its_batch(excerpt_bytes):
    draw, parts = random.Random(0), [*RIVER.values(), "\n", "```", "$", " ", "𠮷", "😀", "\u00ad", "a\n", "\U0010ffff"]
    texts = pl.Series(["".join(draw.choice(parts)[: draw.randrange(99)] for _ in range(size)) for size in range(120)])
    found = detect_languages(texts, MODEL, excerpt_bytes)
    assert found.schema == {name: column.dtype for name, column in LANGUAGE_COLUMNS.items()}
    further = found["other_languages"].list.eval(pl.element().struct.field("score")).list.sum()
    assert (found["language_score"] + further).is_between(0, 1.0001).all()
    batches = [texts[:0], texts[:1], texts[1:50], texts[50:]]
    assert pl.concat(detect_languages(batch, MODEL, excerpt_bytes) for batch in batches).equals(found)


@pytest.mark.parametrize(
    ("settings", "kind", "expected"),
    [
        ({}, "web", ["kept", "uncertain_language", "kept", "kept", "other_language"]),
        ({}, "math", ["kept"] * 4 + ["other_language"]),
        ({"thresholds": {"DE": 0.5}}, "web", ["other_language"] * 4 + ["kept"]),
        ({"thresholds": {"*": 0.8}}, "web", ["kept", "kept", "uncertain_language", "kept", "kept"]),
        ({"thresholds": {"*": 0.5, "en": 0.95}}, "web", ["uncertain_language"] * 2 + ["kept"] * 3),
        ({"thresholds": {"eng_Latn": 0.5, "cmn_Hani": 0.5}}, "web", ["kept"] * 4 + ["other_language"]),
        ({"thresholds": {"zh-Hant": 0.5}}, "web", ["other_language"] * 3 + ["kept", "other_language"]),
        ({"enabled": False}, "web", ["kept"] * 5),
    ],
)
def test_fates(settings, kind, expected):
    rows = [
        ("en", 0.85, "Latn", []),
        ("en", 0.6, "Latn", [{"language": "de", "score": 0.3}]),
        ("zh", 0.75, "Hans", []),
        ("zh", 0.55, "Hant", [{"language": "en", "score": 0.4}]),
        ("de", 0.99, "Latn", []),
    ]
    tagged = pl.DataFrame(rows, {name: column.dtype for name, column in LANGUAGE_COLUMNS.items()}, orient="row")
    assert tagged.with_columns(fate=language_fate(Language(**settings), kind))["fate"].to_list() == expected


def test_the_least_score_is_found_under_any_name_of_the_language():
    settings = Language(thresholds={"nb": 0.5, "*": 0.9})
    assert [least_score(settings, "web", language) for language in ("no", "de", None)] == [0.5, 0.9, 0.9]
    assert least_score(settings, "books", "no") is None


@pytest.mark.parametrize("name", ["english", "en_cyrl"])
def test_a_language_that_the_model_lacks_is_an_error(name):
    check_languages(Language(thresholds=dict.fromkeys(["eng_Latn", "nb", "zh-Hant", "la", "*"], 0.5)), MODEL)
    with pytest.raises(DatapipeError, match=f"names {name}"):
        check_languages(Language(thresholds={name: 0.5}), MODEL)


def test_weights_that_do_not_fit_together_are_refused(tmp_path):
    MODEL._replace(embeddings=MODEL.embeddings[:9], groups=MODEL.groups + 999).save(tmp_path / "odd.bin")
    with pytest.raises(ResourceError, match=r"odd\.bin is damaged"):
        load_language_model(locate(str(tmp_path / "odd.bin")))
