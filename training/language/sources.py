"""The lines that the model learns from, each with its `label`."""

import html
from pathlib import Path

import polars as pl

from datapipe_assets.recipe.language_codes import language_code
from training.data import is_held_out, lines_of, read_set, read_texts, some
from training.language.languages import NOT_A_LANGUAGE

_PIECE = r"[^\n]{1,110}\S{0,20}"
# Where these stems have `ě`, Serbian writes `e`, and Bosnian and Croatian `je` or `ije`.
_STEMS = (
    r"vrěme\b|gdě\b|ovdě\b|prě\b|poslě\b|uvěk|dvě\b|měst[oaun]|měsec|děc[aeuo]\b|děte\b|děvoj|čověk|lěp[oaie]|pěsm|pěva"
    r"|cěn[aeiu]|cěl[oiae]|predsědn|nedělj|uspě[hš]|slěde[cć]|posě[tć]|izvěšt|obavěšt|směšt|rěšen|proměn|priměr\b"
    r"|priměn|poběd|sědni[cš]|zahtěv|bezběd|sěver|světsk|němač|věrov|věst|uměsto|umětn|vrědn|rěč|razuměv|osěća|mlěk"
)
_SERBIAN, _BOSNIAN = (rf"(?i)\b({_STEMS.replace('ě', vowel)})" for vowel in ("e", "i?je"))
_SERBIAN_LETTERS = dict(
    zip(
        "абвгдђежзијклљмнњопрстћуфхцчџш",
        [*"abvgdđežzijkl", "lj", "m", "n", "nj", *"oprstćufhcč", "dž", "š"],
        strict=True,
    )
)
_KANA = r"\p{Hiragana}|\p{Katakana}"


def web_texts(data: Path) -> pl.DataFrame:
    """HPLT's texts, with the model's `label`, the `language` in it, and whether each is `held_out`."""
    rows = read_set(data, "labelled/web_languages")
    labels = {name: f"{language_code(name)}_{name[-4:]}" for name in rows["language"].unique()}
    # One label for all Chinese, Cantonese included. Its characters tell Simplified from Traditional.
    labels |= dict.fromkeys(["zho_Hans", "zho_Hant", "yue_Hant"], "zh_Hani")
    label, text = pl.col("language").replace_strict(labels), pl.col("text")
    # HPLT has no label for Serbian in Latin letters, and calls it Bosnian.
    is_serbian = (label == "bs_Latn") & (text.str.count_matches(_SERBIAN) > text.str.count_matches(_BOSNIAN))
    rows = rows.select("text", label=pl.when(is_serbian).then(pl.lit("sr_Latn")).otherwise(label))
    return rows.with_columns(language=pl.col("label").str.head(-5), held_out=is_held_out(rows["text"]))


def web_pages(data: Path, name: str, *, held_out: bool = False) -> pl.Series:
    """The texts of the training hosts in a set under text/, or of the rest."""
    pages = read_set(data, f"text/{name}")
    return pages.filter(is_held_out(_hosts(pages["url"])) == held_out)["text"]


def training_lines(data: Path) -> pl.DataFrame:
    web = web_texts(data).filter(~pl.col("held_out"))
    labels = dict(web.filter(pl.col("label") != "sr_Latn").select("language", "label").iter_rows()) | {"la": "la_Latn"}
    # Leipzig's Malay is mostly Indonesian.
    sentences = read_set(data, "labelled/language").filter(pl.col("language") != "ms")
    names = {name: labels[language_code(name)] for name in sentences["language"].unique()}
    sentences = sentences.select("text", label=pl.col("language").replace_strict(names))
    english, chinese = _labelled(_english(data), "en_Latn"), _labelled(_chinese(data), "zh_Hani")
    lines = _in_pieces(pl.concat([web.select("text", "label"), sentences, english, chinese]))
    serbian = lines.filter(label="sr_Cyrl")["text"].str.to_lowercase().str.replace_many(_SERBIAN_LETTERS)
    lines = pl.concat([lines, _labelled(serbian.filter(~serbian.str.contains(_BOSNIAN)), "sr_Latn")])
    lines = lines.filter(~((pl.col("label") == "bs_Latn") & pl.col("text").str.contains(_SERBIAN)))
    lines = _in_own_script(lines)
    return pl.concat([lines, _in_pieces(_labelled(_code(data), NOT_A_LANGUAGE))])


def _labelled(texts: pl.Series, label: str) -> pl.DataFrame:
    return pl.DataFrame({"text": texts, "label": label})


def _in_pieces(rows: pl.DataFrame) -> pl.DataFrame:
    pieces = rows.with_columns(pl.col("text").str.extract_all(_PIECE)).explode("text")
    return pieces.filter(pl.col("text").str.contains(r"\p{L}{2}")).unique(maintain_order=True)


def _english(data: Path) -> pl.Series:
    web = web_pages(data, "web_en")
    comments = read_set(data, "labelled/toxicity_en").filter(pl.col("origin") != "surge")["text"]
    sizes = [(web, 75_000), (read_texts(data, "wiki_en"), 8000)]
    sizes += [(read_texts(data, "books_en"), 3000), (comments, 4000)]
    return pl.concat([some(lines_of(texts), size).str.slice(0, 240) for texts, size in sizes])


def _chinese(data: Path) -> pl.Series:
    web = web_pages(data, "web_zh")
    comments = read_set(data, "labelled/toxicity_zh").filter(split="train")["text"]
    sizes = {"wiki_zh": 4000, "web_raw_zh": 2000, "books_zh": 2500, "textbook_zh": 1500}
    lines = [some(lines_of(read_texts(data, name)), size) for name, size in sizes.items()]
    chinese = pl.concat([*lines, some(lines_of(web, 6), 12_000), some(comments, 1500)]).str.slice(0, 110)
    return chinese.filter(chinese.str.contains(r"\p{Han}{2}") & ~chinese.str.contains(_KANA))


def _code(data: Path) -> pl.Series:
    """Lines of the pages' code blocks and scripts, web addresses, and formulas."""
    blocks = []
    for file in sorted(data.glob("pages/*.parquet")):
        pages = pl.read_parquet(file, columns=["url", "html"])
        pages = pages.filter(~is_held_out(_hosts(pages["url"])))
        markup = pl.Series([page.decode(errors="replace") for page in pages["html"]])
        code = markup.str.extract_all(r"(?s)<pre[ >].*?</pre>").explode().drop_nulls().str.replace_all("<[^>]*>", "")
        scripts = markup.str.extract_all(r"<(?:script|style)[^>]*>[^<]*").explode().drop_nulls()
        blocks += [some(lines_of(pl.Series([html.unescape(block) for block in code], dtype=pl.String)), 12_000)]
        blocks += [some(lines_of(scripts), 1000)]
    lines = pl.concat(blocks).str.slice(0, 110)
    is_code = lines.str.contains(r"[=(){}_;<]") & ~lines.str.contains(r"[^\x00-\x7f]|([A-Za-z]+,? ){4}")
    formulas = read_texts(data, "math_latex").str.extract_all(r"\$[^$\n]+\$").explode().drop_nulls()
    formulas = formulas.filter(~formulas.str.contains(r" [a-z]{2,} "))
    joined = some(formulas, 3000) + " " + some(formulas, 3000, seed=1) + " " + some(formulas, 3000, seed=2)
    return pl.concat([lines.filter(is_code), joined, some(read_set(data, "text/web_en")["url"], 1000)])


def _hosts(urls: pl.Series) -> pl.Series:
    return urls.str.extract(r"//(?:www\.)?([^/]*)").fill_null("")


def _in_own_script(lines: pl.DataFrame) -> pl.DataFrame:
    script = pl.col("label").str.tail(4)
    patterns = {name: rf"\p{{{name}}}" for name in lines.select(script.unique()).to_series()}
    patterns["Jpan"] = rf"\p{{Han}}|{_KANA}"
    fits = [(script == name) & pl.col("text").str.contains(pattern) for name, pattern in patterns.items()]
    return lines.filter(pl.any_horizontal(fits))
