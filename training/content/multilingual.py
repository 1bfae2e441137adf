"""The content model for other languages. It knows their words only through vectors that all languages share."""

from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.recipe.language_codes import language_code
from datapipe_assets.resources.content_model import ContentModel
from datapipe_assets.stages.quality.content import RULE_SIGNALS, TOP_GRADE
from datapipe_assets.stages.quality.sample import Sample
from datapipe_assets.text.excerpts import excerpts as cut_excerpts
from training.content.bilingual import bilingual_words, in_several
from training.content.examples import HONEST, IS_BILINGUAL, as_the_rules_leave, typed_pages, with_notices, with_targets
from training.content.fit import fit_content_model
from training.content.notices import notices
from training.content.ridge import Blend, Regression
from training.content.vocabulary import build_vocabulary
from training.content.word_vectors import pieces_of_encoder
from training.data import is_held_out, read_set
from training.labelled import IS_LISTING_OR_STUB, labelled_texts
from training.pages import read_pages

ENCODER = "paraphrase-multilingual-MiniLM-L12-v2"
_ENCODER_LANGUAGES = (
    "ar bg ca cs da de el es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my no nl pl pt ro ru "
    "sk sl sq sr sv th tr uk ur vi"
)
_EXCERPTS_PER_LANGUAGE, _OF_THEM_IN_REGRESSIONS = 50, 15
_CUT_TEXTS, _CUT_BYTES = 1500, 1000
_SIGNALS = [name for name in RULE_SIGNALS if name not in ("characters", "words", "sentences", "mean_word_length")]
"""Those four differ more between scripts than between good and bad text."""
_BLEND = Blend(words=0, pairs=0, shapes=0.1, layout=0, vectors=1)


def train_multilingual(data: Path, bilingual: pl.DataFrame) -> ContentModel:
    """The Chinese examples are left out: half of them are junk, which would count against Japanese."""
    english = bilingual.filter(language="en")
    examples = pl.concat([english, _foreign_examples(data, english)], how="diagonal_relaxed")
    real = examples.filter(pl.col("source") != "made spam")
    words = pl.concat([bilingual_words(data, bilingual), _foreign_words(data)]).unique().sort()
    counted = pl.concat(rows.select("text", "language") for rows in (real, web_excerpts(data, held_out=False)))
    vocabulary = build_vocabulary(counted, words, ENCODER, {"shapes": 20})
    grade = pl.col("educational")
    regressions = [
        Regression([pl.col("adult")], _BLEND),
        Regression([pl.col("substance")], _BLEND),
        Regression([grade / TOP_GRADE, grade >= 1, grade >= 2, pl.col("spam"), IS_LISTING_OR_STUB], _BLEND),
    ]
    return fit_content_model(examples, vocabulary, regressions, _SIGNALS)


def _foreign_examples(data: Path, english: pl.DataFrame) -> pl.DataFrame:
    """Pages and excerpts in other languages, so that no language looks like junk, or like good text, by itself."""
    labelled = with_targets(labelled_texts(data).filter(~IS_BILINGUAL, held_out=False))
    typed = typed_pages(data).filter(~IS_BILINGUAL).with_columns(**HONEST)
    excerpts = web_excerpts(data, held_out=False).sample(fraction=1, shuffle=True, seed=0)
    is_unnatural = pl.col("unnatural").cast(pl.Boolean).fill_null(False)
    place = pl.when(is_unnatural).then(0).otherwise(pl.int_range(pl.len()).over("language"))
    # Where the encoder knows the words, there is more to learn.
    place = place / pl.when(pl.col("language").is_in(_ENCODER_LANGUAGES.split())).then(2).otherwise(1)
    excerpts = excerpts.with_columns(place=place).filter(pl.col("place") < _EXCERPTS_PER_LANGUAGE)
    excerpts = excerpts.select(
        "text",
        "language",
        group="text",
        source=pl.lit("excerpts"),
        substance=1.0 - is_unnatural,
        weight=0.7 + is_unnatural,
        for_network_only=pl.col("place") >= _OF_THEM_IN_REGRESSIONS,
    )
    # Hardly any is adult, and a word that the encoder does not know must not look as if it were.
    excerpts = excerpts.with_columns(adult=pl.when(pl.col("for_network_only")).then(0.0))
    # Excerpts have lost their lines. Labelled texts are cut alike, or that shape alone would pass for a good sign.
    cut = english.drop_nulls("grade").sample(_CUT_TEXTS, seed=0).drop(*RULE_SIGNALS)
    cut = cut.with_columns(text=cut_excerpts(cut["text"].str.replace_all(r"\s+", " "), _CUT_BYTES, pieces=2))
    examples = as_the_rules_leave(pl.concat([labelled, typed, excerpts, cut], how="diagonal_relaxed"))
    return with_notices(examples, notices(data).filter(~IS_BILINGUAL))


def web_excerpts(data: Path, *, held_out: bool) -> pl.DataFrame:
    """HPLT's excerpts of cleaned pages: `text`, `language`, and for some, whether people found it `unnatural`."""
    rows = read_set(data, "labelled/web_languages")
    rows = rows.with_columns(
        pl.col("language").replace({name: language_code(name) for name in rows["language"].unique()})
    )
    return rows.filter(is_held_out(rows["text"]) == held_out, ~IS_BILINGUAL)


def _foreign_words(data: Path) -> pl.Series:
    """Those that two texts use in a language that the encoder knows, and the whole words among its pieces."""
    pages = read_pages(data).filter(held_out=False)
    sources = [web_excerpts(data, held_out=False), read_set(data, "labelled/language"), pages, notices(data)]
    rows = pl.concat(source.select("text", "language") for source in sources)
    sample = Sample(rows.filter(pl.col("language").is_in(_ENCODER_LANGUAGES.split()))["text"].unique().sort())
    text, words = sample.utf8.data.tobytes(), sample.words
    spelled = [text[start:end].decode().lower() for start, end in zip(words.starts, words.ends, strict=True)]
    owners = np.repeat(np.arange(len(sample.sizes)), np.diff(words.offsets))
    used = in_several(pl.DataFrame({"word": spelled, "text": owners}).group_by("text").all()["word"], 2)
    pieces = pieces_of_encoder(ENCODER).str.extract(r"^▁([\p{L}\p{M}&&\P{Han}]{4,})$").drop_nulls().str.to_lowercase()
    return pl.concat([used.filter(used.str.contains(r"^\p{L}")), pieces])
