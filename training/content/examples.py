"""The texts that the content models learn from, with a column for each target. A null is not known."""

from pathlib import Path

import polars as pl

from datapipe_assets.stages.extract.clean import clean_text
from datapipe_assets.stages.quality.content import RULE_SIGNALS
from datapipe_assets.stages.rules.signals import measure_signals
from datapipe_assets.text.lines import without_lines
from datapipe_assets.text.structure import prose_of
from training.content.made_spam import made_spam
from training.data import is_held_out, read_set, read_texts, some
from training.labelled import IS_ADULT, IS_INFORMATIVE, IS_LISTING_OR_STUB, labelled_texts
from training.pages import extracted_manuals, manual_pages, read_pages

_MANUALS = {"python-scipy-doc/html": 200, "python3.11/html": 80, "postgresql-doc-15/html": 80}
_MADE_SPAM = {"en": 320, "zh": 200}
_HONEST = {"substance": 1.0, "spam": 0.0, "adult": 0.0, "weight": 2.0}
_GRADE, _FORMAT = pl.col("grade"), pl.col("format")


def training_examples(data: Path) -> pl.DataFrame:
    """Nothing that is held out. `weight` is what a mistake on `substance` costs."""
    labelled = with_targets(labelled_texts(data).filter(held_out=False))
    known_good = pl.concat([_typed_pages(data), _manuals(), _wikipedia(data), _chatter(data)], how="diagonal_relaxed")
    known_good = known_good.filter(~pl.col("text").is_in(labelled_texts(data)["text"].implode()))
    parts = [labelled, known_good.with_columns(**_HONEST), *(_spam(labelled, language) for language in _MADE_SPAM)]
    return as_the_rules_leave(pl.concat(parts, how="diagonal_relaxed"))


def with_targets(labelled: pl.DataFrame) -> pl.DataFrame:
    is_spam = (pl.col("spam") == 1) | _FORMAT.eq_missing("spam_ads")
    is_talk = _FORMAT.is_in(["comment_section", "q_a_forum"])
    substance = (
        pl.when(is_spam)
        .then(0.0)
        .when(IS_LISTING_OR_STUB)
        .then((_GRADE >= 2) / 2)
        .when(_GRADE == 0)
        .then(is_talk.fill_null(False) / 2)
        .otherwise(1.0)
    )
    # Losing a company's page on itself is no harm. Losing an article or a discussion is.
    is_wanted = (_GRADE >= 2) | IS_INFORMATIVE | is_talk | (_FORMAT == "documentation")
    weight = pl.when(substance < 1).then(1.0).when(is_wanted).then(2.0).otherwise(0.4)
    targets = {"substance": substance, "educational": _GRADE, "classifier": _GRADE >= 3, "adult": IS_ADULT}
    return labelled.with_columns(**targets, weight=weight).cast(dict.fromkeys([*targets, "spam"], pl.Float64))


def as_the_rules_leave(rows: pl.DataFrame) -> pl.DataFrame:
    """With the rule signals, and without the lines that the rules remove."""
    signals = measure_signals(rows.select("text", "language", url=pl.lit("")), "web", remove_lines=True)
    text = without_lines(rows["text"], signals["removed_lines"])
    return rows.with_columns(signals.select(RULE_SIGNALS)).with_columns(text=text)


def _typed_pages(data: Path) -> pl.DataFrame:
    """Those that their collections call articles, forums or documentation, if the extractor found a body."""
    pages = read_pages(data).filter(
        pl.col("page_type").is_in(["article", "forum", "documentation"]),
        pl.col("language").is_in(["en", "zh"]),
        pl.col("text").str.len_bytes() >= 1000,
        held_out=False,
    )
    return pages.select("text", "language", group="host", source=pl.lit("typed pages"))


def _manuals() -> pl.DataFrame:
    """Short API pages look like stubs in every way but their words."""
    paths = pl.concat(some(manual_pages(manual), count) for manual, count in _MANUALS.items())
    pages = extracted_manuals(paths.filter(~is_held_out(paths))).filter(pl.col("text").str.len_chars() >= 140)
    return pages.select("text", group="url", language=pl.lit("en"), source=pl.lit("manuals"))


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


def _spam(labelled: pl.DataFrame, language: str) -> pl.DataFrame:
    honest = labelled.filter(substance=1, language=language).sample(_MADE_SPAM[language], seed=0, shuffle=True)
    spoiled = made_spam(honest.select("group", "language", prose_of(honest["text"])), language)
    return spoiled.with_columns(source=pl.lit("made spam"), substance=0.0, spam=1.0, educational=0.0, weight=1.0)
