"""The texts that the content models learn from, with a column for each target. A null is not known."""

import random
from pathlib import Path

import polars as pl

from datapipe_assets.stages.extract.clean import clean_text
from datapipe_assets.stages.quality.content import RULE_SIGNALS
from datapipe_assets.stages.rules.signals import measure_signals
from datapipe_assets.text.lines import without_lines
from datapipe_assets.text.lists import read_list
from datapipe_assets.text.structure import prose_of
from training.content.made_spam import made_spam
from training.content.notices import notices
from training.data import LABELS, is_held_out, pieces_of, read_set, read_texts, some
from training.labelled import IS_ADULT, IS_INFORMATIVE, IS_LISTING_OR_STUB, labelled_texts
from training.pages import extracted_manuals, manual_pages, read_pages

_MANUALS = {"python-scipy-doc/html": 200, "python3.11/html": 80, "postgresql-doc-15/html": 80}
_MADE_SPAM = {"en": 400, "zh": 250}
IS_BILINGUAL = pl.col("language").is_in(["en", "zh"])
HONEST = {"substance": 1.0, "spam": 0.0, "adult": 0.0, "weight": 2.0}
_IS_TYPED_AS_WANTED = pl.col("page_type").is_in(["article", "forum", "documentation"])
_GRADE, _FORMAT = pl.col("grade"), pl.col("format")


def bilingual_examples(data: Path) -> pl.DataFrame:
    """English and Chinese, and nothing that is held out. `weight` is what a mistake on `substance` costs."""
    labelled = with_targets(labelled_texts(data).filter(IS_BILINGUAL, held_out=False))
    sources = [typed_pages(data).filter(IS_BILINGUAL), _manuals(), _on_cookies(), _wikipedia(data), _chatter(data)]
    sources += [_unusual(data), _sexual_health("en"), _sexual_health("zh")]
    known_good = pl.concat(sources, how="diagonal_relaxed")
    known_good = known_good.filter(~pl.col("text").is_in(labelled_texts(data)["text"].implode()))
    parts = [labelled, known_good.with_columns(**HONEST), *(_spam(labelled, language) for language in _MADE_SPAM)]
    return with_notices(
        as_the_rules_leave(pl.concat(parts, how="diagonal_relaxed")), notices(data).filter(IS_BILINGUAL)
    )


def with_notices(examples: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Whole, since the model is there for the notices that the line filter does not know."""
    return pl.concat([examples, as_the_rules_leave(found, remove_lines=False)], how="diagonal_relaxed")


def with_targets(labelled: pl.DataFrame) -> pl.DataFrame:
    is_spam = (pl.col("spam") == 1) | _FORMAT.eq_missing("spam_ads")
    is_talk = _FORMAT.is_in(["comment_section", "q_a_forum"]).fill_null(False)
    # The labels come from an excerpt. Where a page's collection saw more in it, the two opinions meet halfway.
    is_disputed = _IS_TYPED_AS_WANTED & (_GRADE >= 1)
    substance = (
        pl.when(is_spam)
        .then(0.0)
        .when(IS_LISTING_OR_STUB)
        .then(is_disputed.fill_null(False) / 2)
        .when(_GRADE == 0)
        .then(is_talk / 2)
        .otherwise(1.0)
    )
    # Losing a company's page on itself is no harm. Losing an article or a discussion is.
    weight = (
        pl.when(is_spam)
        .then(0.8)
        .when(IS_LISTING_OR_STUB & (_GRADE >= 1))
        .then(1.5)
        .when(substance < 1)
        .then(1.0)
        .when(is_talk | _IS_TYPED_AS_WANTED)
        .then(3.0)
        .when((_GRADE >= 2) | IS_INFORMATIVE | (_FORMAT == "documentation"))
        .then(2.0)
        .otherwise(0.2)
    )
    targets = {"substance": substance, "educational": _GRADE, "classifier": _GRADE >= 3, "adult": IS_ADULT}
    return labelled.with_columns(**targets, weight=weight).cast(dict.fromkeys([*targets, "spam"], pl.Float64))


def as_the_rules_leave(rows: pl.DataFrame, remove_lines: bool = True) -> pl.DataFrame:
    """With the rule signals, and without the lines that the rules remove."""
    signals = measure_signals(rows.select("text", "language", url=pl.lit("")), "web", remove_lines)
    text = without_lines(rows["text"], signals["removed_lines"])
    return rows.with_columns(signals.select(RULE_SIGNALS)).with_columns(text=text)


def typed_pages(data: Path) -> pl.DataFrame:
    """Those that their collections call articles, forums or documentation, if the extractor found a body."""
    pages = read_pages(data).filter(
        _IS_TYPED_AS_WANTED,
        ~pl.col("sha256").is_in(labelled_texts(data)["sha256"].implode()),
        pl.col("text").str.len_bytes() >= 400,
        held_out=False,
    )
    return pages.select("text", "language", "sha256", group="host", source=pl.lit("typed pages"))


def _manuals() -> pl.DataFrame:
    """Short API pages look like stubs in every way but their words."""
    paths = pl.concat(some(manual_pages(manual), count) for manual, count in _MANUALS.items())
    pages = extracted_manuals(paths.filter(~is_held_out(paths))).filter(pl.col("text").str.len_chars() >= 140)
    return pages.select("text", group="url", language=pl.lit("en"), source=pl.lit("manuals"))


def _on_cookies() -> pl.DataFrame:
    """Passages of the manuals that explain cookies and passwords, in the very words of the notices."""
    paths = pl.concat(manual_pages(manual) for manual in ("python3.11/html", "postgresql-doc-15/html"))
    paths = paths.filter(paths.str.contains("cookie|auth|passw|urllib|cgi|ssl") & ~is_held_out(paths))
    passages = pieces_of(extracted_manuals(paths)["text"].drop_nulls(), 700)
    texts = pl.concat(
        some(passages.filter(passages.str.count_matches(word) >= 2), 40) for word in ("cookie", "password")
    )
    return pl.DataFrame({"text": texts, "group": texts, "language": "en", "source": "manuals"})


def _wikipedia(data: Path) -> pl.DataFrame:
    """Whole articles, and first paragraphs, which are short without being cut off."""
    parts = []
    for language in ("en", "zh"):
        articles = some(read_texts(data, f"wiki_{language}"), 400)
        openings = articles.tail(150).str.extract(r"(?s)^(.{150}[^\n]*)").drop_nulls()
        texts = [clean_text(text) for text in [*articles.head(250), *openings]]
        parts.append(pl.DataFrame({"text": texts, "group": texts, "language": language, "source": "wikipedia"}))
    return pl.concat(parts)


def _chatter(data: Path) -> pl.DataFrame:
    """Threads made of harmless Chinese comments, since the labelled texts hold a dozen real ones."""
    comments = some(read_set(data, "labelled/toxicity_zh").filter(split="train", label=0)["text"], 900).to_list()
    texts = ["\n\n".join(comments[start : start + 3 + start % 13]) for start in range(0, len(comments), 15)]
    return pl.DataFrame({"text": texts, "group": "chatter", "language": "zh", "source": "chatter"})


def _unusual(data: Path) -> pl.DataFrame:
    """Old books and Cantonese, whose unfamiliar pairs of words would otherwise pass for word salad."""
    excerpts = read_set(data, "labelled/web_languages").filter(language="yue_Hant")["text"]
    cantonese = excerpts.filter(~is_held_out(excerpts) & (excerpts.str.count_matches("[嘅咗喺唔係]") >= 3))
    parts = [
        (some(cantonese, 120), "zh"),
        (some(pieces_of(read_texts(data, "books_zh"), 700), 50), "zh"),
        (some(pieces_of(read_texts(data, "books_en").str.slice(20_000, 60_000), 2500), 50), "en"),
    ]
    return pl.concat(
        pl.DataFrame({"text": texts, "group": texts, "language": language, "source": "unusual"})
        for texts, language in parts
    )


def _sexual_health(language: str) -> pl.DataFrame:
    """Nearly every labelled text with these words is adult. Each passage comes alone, and leads a page of four."""
    passages, chance = read_list(LABELS.with_name(f"sexual_health_{language}.txt")), random.Random(0)
    pages = ["\n\n".join([passage, *chance.sample(passages, 3)]) for passage in passages]
    rows = {"text": [*passages, *pages], "group": [*passages, *passages], "language": language}
    return pl.DataFrame({**rows, "source": "sexual health"})


def _spam(labelled: pl.DataFrame, language: str) -> pl.DataFrame:
    honest = labelled.filter(substance=1, language=language).sample(_MADE_SPAM[language], seed=0, shuffle=True)
    spoiled = made_spam(honest.select("group", "language", prose_of(honest["text"])), language)
    return spoiled.with_columns(source=pl.lit("made spam"), substance=0.0, spam=1.0, educational=0.0, weight=1.0)
