"""Writes each language's advisory bounds and stop words: python -m training.rule_profiles DATA"""

import csv
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import polars as pl

from datapipe_assets.recipe.language_codes import language_code
from datapipe_assets.recipe.rule_table import RULES
from datapipe_assets.resources.rule_profile_model import PROFILES
from datapipe_assets.stages.extract.clean import clean_text
from datapipe_assets.stages.rules.signals import measure_signals
from datapipe_assets.text.utf8 import as_utf8
from datapipe_assets.text.words import find_words
from training.data import data_folder, is_held_out, read_set

_PUBLISHED_STOP_WORDS = {
    "en": "the be to of and that have with",
    "zh": " ".join("的年在月是和日了於為有被人中为他與後也而由"),
}
_OWN_STOP_WORDS = 30
_TAIL, _MARGIN = 0.01, 0.1
"""A bound lies this margin beyond all but this tail of a language's own texts."""
_UNSPACED_SCRIPTS = ("Hani", "Hans", "Hant", "Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt")
_RULES = {rule.key: rule for rule in RULES}
_ON_WORDS = [
    *("min_words", "min_letter_share", "min_mean_word_length", "max_mean_word_length", "min_alphabetic_token_share"),
    *(key for key in _RULES if "gram" in key),
    *("max_hashes_per_token", "max_ellipses_per_token"),
]
"""The bounds that excerpts can set. Those on lines need whole pages."""
_ON_LINES = {
    "max_duplicate_paragraph_share": 0.5,
    "max_duplicate_paragraph_characters": 0.4,
    "max_duplicate_line_share": 0.5,
    "max_duplicate_line_characters": 0.4,
    "max_repeated_line_characters": 0.4,
    "max_ellipsis_line_share": 0.5,
    "max_bullet_line_share": 0.97,
    "max_curly_bracket_lines": 2,
    "min_punctuated_line_share": 0.05,
    "max_short_line_share": 0.9,
}
"""Chosen on the model-labelled English and Chinese pages. Repeated lines are removed later, so some do no harm."""


def natural_texts(data: Path) -> pl.DataFrame:
    """`language`, `text` and `held_out` of the web excerpts that nobody marked as unnatural."""
    rows = read_set(data, "labelled/web_languages").filter(~pl.col("unnatural").fill_null(False))
    return pl.DataFrame(
        {
            "language": [language_code(label) for label in rows["language"]],
            "text": [clean_text(text) for text in rows["text"]],
            "held_out": is_held_out(rows["text"]),
        }
    ).with_columns(url=pl.lit(None, pl.String))


def _words_of(texts: Iterable[str]) -> list[list[str]]:
    batch = as_utf8(pl.Series(list(texts), dtype=pl.String))
    found = find_words(batch)
    words = [batch.data[start:end].tobytes().decode() for start, end in zip(found.starts, found.ends, strict=True)]
    return [[word.lower() for word in words[first:last]] for first, last in pairwise(found.offsets)]


def _stop_words(texts: pl.Series, published: list[dict[str, Any]]) -> str:
    """The words that most of its texts hold, and those of FineWeb-2 that are one word for us too."""
    spread = Counter(word for words in _words_of(texts) for word in dict.fromkeys(words) if not word.isdigit())
    theirs = _words_of(word for profile in published for word in profile["stopwords"])
    own = [word for word, _ in spread.most_common(_OWN_STOP_WORDS)]
    return " ".join(
        dict.fromkeys([*own, *(words[0] for words in theirs if len(words) == 1 and not words[0].isdigit())])
    )


def _nearly_all_hold(texts: pl.Series, stop_words: str) -> bool:
    """Not so where a language joins its particles to other words, or has no text here to tell by."""
    wanted = set(stop_words.split())
    return len(texts) > 0 and sum(wanted.isdisjoint(words) for words in _words_of(texts)) <= 2 * _TAIL * len(texts)


def _fineweb2_bounds(profile: dict[str, Any]) -> dict[str, float]:
    bounds = {
        "max_duplicate_line_share": profile["dup_line_frac"],
        "min_punctuated_line_share": profile["line_punct_thr"],
    }
    if profile["language"].endswith(_UNSPACED_SCRIPTS):  # Their words come from dictionaries.
        return bounds
    return {
        **bounds,
        "max_newlines_per_token": profile["new_line_ratio"],
        "min_mean_word_length": profile["min_avg_word_length"],
        "max_mean_word_length": profile["max_avg_word_length"],
        "min_alphabetic_token_share": profile["max_non_alpha_words_ratio"],
        **{f"max_top_{n:.0f}gram_characters": bound for n, bound in profile["top_n_grams"]},
        **{f"max_duplicate_{n:.0f}gram_characters": bound for n, bound in profile["dup_n_grams"]},
    }


def _own_bounds(signals: pl.DataFrame) -> dict[str, float]:
    def beyond_tail(key: str) -> float:
        values = signals[key[4:]].sort(descending=key.startswith("max_"))
        margin = 3 * _MARGIN if "word_length" in key else _MARGIN  # Latin terms lengthen the words of any script.
        return values[int(_TAIL * len(values))] * (1 + margin if key.startswith("max_") else 1 - margin)

    characters_per_word = float(signals["characters"].sum()) / float(signals["words"].sum())
    return {
        **{key: beyond_tail(key) for key in _ON_WORDS},
        "min_characters": round(characters_per_word * 50),
        **({"min_sentences": int(beyond_tail("min_sentences"))} if signals["language"][0] == "en" else {}),
    }


def _loosest(language: str, sources: list[dict[str, float]]) -> dict[str, str]:
    """Of the sources' bounds and the published one, since an advisory rule must pass nearly all ordinary text."""
    bounds = {}
    for key in dict.fromkeys(key for source in sources for key in source):
        published = _RULES[key].bounds.get(language, _RULES[key].bounds.get("web"))
        if published is None and key in _ON_LINES:
            continue
        given = [bound for bound in (published, *(source.get(key) for source in sources)) if bound is not None]
        loosest = round(max(given) if key.startswith("max_") else min(given), 3)
        if loosest != published:
            bounds[key] = f"{loosest:g}"
    return bounds


def main() -> None:
    data = data_folder(__doc__)
    texts = natural_texts(data).filter(held_out=False)
    published: dict[str, list[dict[str, Any]]] = {}
    for profile in read_set(data, "labelled/fineweb2_profiles").iter_rows(named=True):
        published.setdefault(language_code(profile["language"]), []).append(profile)
    rows = []
    for language in sorted({"*", *texts["language"], *(code for code in published if len(code) == 2)}):
        own, theirs = texts.filter(language=language), published.get(language, [])
        sources = [_ON_LINES, *map(_fineweb2_bounds, theirs)]
        if len(own):
            sources.append(_own_bounds(measure_signals(own, "web", True).hstack(own.select("language"))))
        stop_words = _PUBLISHED_STOP_WORDS.get(language) or _stop_words(own["text"], theirs)
        if _nearly_all_hold(own["text"], stop_words):
            sources.append({"min_stop_words": 1})
        rows.append({"language": language, **_loosest(language, sources), "stop_words": stop_words})
    keys = [key for key in _RULES if any(key in row for row in rows)]
    with PROFILES.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["language", *keys, "stop_words"], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
