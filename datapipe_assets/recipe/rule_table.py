"""Every filter rule: a stored signal, and its default bound in each profile. To add a rule, add an entry here.

A signal is an expression over `text`, `url` and the counts of `stages/rules/`. The first rule to fail names the fate.
"""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from datapipe_assets.recipe.kinds import Kind


class Rule(NamedTuple):
    key: str
    """`min_` or `max_`, and the signal's name."""
    reason: str
    description: str
    signal: pl.Expr
    bounds: Mapping[str, float | None]
    """By profile. `en` and `zh` override `web`; `curated` covers wiki, books, papers and math. Else the rule is off."""

    @property
    def name(self) -> str:
        return self.key[4:]

    def default(self, kind: Kind, language: str | None) -> float | None:
        if kind in ("web", "synthetic"):
            return self.bounds.get(language or "web", self.bounds.get("web"))
        return self.bounds.get(kind, None if kind == "code" else self.bounds.get("curated"))


def _per(count: str | pl.Expr, whole: str) -> pl.Expr:
    return (pl.col(count) if isinstance(count, str) else count) / pl.col(whole).clip(1)


def _count(*literals: str) -> pl.Expr:
    return pl.sum_horizontal(_TEXT.str.count_matches(each, literal=True).alias(each) for each in literals)


_TEXT, _PATH = pl.col("text"), pl.col("url").fill_null("")
_HEAD = _TEXT.str.head(200)
_TOP_NGRAMS = {2: (0.20, 0.256), 3: (0.18, 0.201), 4: (0.16, 0.171)}
_DUPLICATE_NGRAMS = {5: (0.15, 0.198), 6: (0.14, 0.182), 7: (0.13, 0.167)}
_DUPLICATE_NGRAMS |= {8: (0.12, 0.154), 9: (0.11, 0.14), 10: (0.1, 0.127)}
_VENDORED = r"(?i)(^|/)(node_modules|bower_components|_?vendor(ed)?|third[_-]?party|3rdparty|extern|pods)/"
_GENERATED_NAME = r"(_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h)|\.(generated|designer|g)\.\w+)$"
_GENERATED_NOTE = (
    r"(?im)^\W*(@generated|(this )?(\w+ )?(file |code )?(is |was |has been )?(auto-?|automatically )generated\b"
    r"|(this )?(file|code) (is |was |has been )?generated\b|generated (automatically |code\b|by |from )"
    r"|.*\bgenerated\b.*do not edit)"
)

# fmt: off
RULES = [
    # Basic
    Rule("min_characters", "too_short", "Characters.",
         pl.col("characters"), {"web": 200, "curated": 100, "code": 20}),
    Rule("max_characters", "too_long", "Characters.",
         pl.col("characters"), {"web": 1_000_000, "code": 1_000_000}),
    Rule("min_words", "too_few_words", "Words. Chinese is split into words by jieba.",
         pl.col("words"), {"web": 50, "curated": 25}),
    Rule("min_letter_share", "few_letters", "The share of characters that are letters.",
         _per("letters", "characters"), {"web": 0.5, "wiki": 0.3, "books": 0.3}),
    Rule("min_distinct_line_share", "few_distinct_lines", "The share of lines that are distinct.",
         1 - _per("duplicate_lines", "lines"), {"web": 0.3, "curated": 0.3}),
    Rule("max_lorem_ipsum", "lorem_ipsum", 'Occurrences of "lorem ipsum".',
         _TEXT.str.count_matches("(?i-u)lorem ipsum"), {"web": 0}),
    Rule("max_copyright_signs", "copyright_signs", "Occurrences of ©.",
         _count("©"), {"web": 5}),
    Rule("max_error_page", "error_page", '1 if "404" is in the first 100 characters and "not found" in the first 200.',
         _HEAD.str.head(100).str.contains("404") & _HEAD.str.contains("(?i)not found"), {"web": 0}),
    Rule("max_repeated_5gram_share", "repeated_5grams", "The share of word 5-grams that occurred before.",
         _per("repeated_5grams", "tokens"), {"web": 0.5, "curated": 0.8}),

    # Gopher: repetition
    Rule("max_duplicate_paragraph_share", "duplicate_paragraphs", "The share of paragraphs that occurred before.",
         _per("duplicate_paragraphs", "paragraphs"), {"web": 0.3, "zh": None}),
    Rule("max_duplicate_paragraph_characters", "duplicate_paragraphs", "The share of characters in those paragraphs.",
         _per("duplicate_paragraph_length", "characters"), {"web": 0.2, "zh": None}),
    Rule("max_duplicate_line_share", "duplicate_lines", "The share of lines that occurred before.",
         _per("duplicate_lines", "lines"), {"web": 0.3, "zh": 0.287}),
    Rule("max_duplicate_line_characters", "duplicate_lines", "The share of characters in those lines.",
         _per("duplicate_line_length", "characters"), {"web": 0.2, "zh": None}),
    *(Rule(f"max_top_{n}gram_characters", "top_ngram", f"The share of characters in the commonest {n}-gram.",
           _per(f"ngram_length_{n}", "characters"), {"web": web, "zh": zh}) for n, (web, zh) in _TOP_NGRAMS.items()),
    *(Rule(f"max_duplicate_{n}gram_characters", "duplicate_ngrams", f"The share of characters in repeated {n}-grams.",
           _per(f"ngram_length_{n}", "characters"), {"web": web, "zh": zh})
      for n, (web, zh) in _DUPLICATE_NGRAMS.items()),

    # Gopher: quality
    Rule("max_words", "too_long", "Words.",
         pl.col("words"), {"web": 100_000}),
    Rule("min_mean_word_length", "word_length", "Characters per word.",
         _per("word_length", "words"), {"en": 3, "zh": 1}),
    Rule("max_mean_word_length", "word_length", "Characters per word.",
         _per("word_length", "words"), {"en": 10, "zh": 5}),
    Rule("max_hashes_per_token", "many_hashes", "`#` per token. A token is a word or a punctuation mark.",
         _per(_count("#"), "tokens"), {"web": 0.1}),
    Rule("max_ellipses_per_token", "many_ellipses", "Ellipses per token.",
         _per(_count("...", "…"), "tokens"), {"web": 0.1}),
    Rule("max_bullet_line_share", "bullet_lines", "The share of lines that start with a bullet.",
         _per("bullet_lines", "lines"), {"web": 0.9}),
    Rule("max_ellipsis_line_share", "ellipsis_lines", "The share of lines that end in an ellipsis.",
         _per("ellipsis_lines", "lines"), {"web": 0.3}),
    Rule("min_alphabetic_token_share", "few_alphabetic_tokens", "The share of tokens that hold a letter.",
         _per("alphabetic_tokens", "tokens"), {"web": 0.7, "en": 0.8, "zh": 0.735}),
    Rule("min_stop_words", "few_stop_words", "Distinct stop words, in English and Chinese.",
         pl.col("stop_words"), {"en": 2, "zh": 2}),

    # C4, and FineWeb's rules, look at the lines that C4's line filter leaves.
    Rule("max_curly_bracket_lines", "curly_bracket", "Lines that hold `{`.",
         pl.col("curly_bracket_lines"), {"en": 0}),
    Rule("min_sentences", "few_sentences", "Sentences.",
         pl.col("sentences"), {"en": 5}),
    Rule("min_punctuated_line_share", "unpunctuated_lines", "The share of lines that end a sentence.",
         _per("punctuated_lines", "lines_left"), {"web": 0.12, "zh": 0.106}),
    Rule("max_short_line_share", "short_lines", "The share of lines of at most 30 characters.",
         _per("short_lines", "lines_left"), {"en": 0.67}),
    Rule("max_repeated_line_characters", "duplicate_lines", "FineWeb's share of characters in repeated lines.",
         _per("duplicate_length_left", "length_left"), {"web": 0.1}),
    Rule("max_newlines_per_token", "list_like", "Line breaks per token.",
         _per(pl.col("lines_left").clip(1) - 1, "tokens_left"), {"web": 0.3, "zh": 0.178}),

    # Code
    Rule("max_vendored", "vendored", "1 if the file lies in a folder of other people's code.",
         _PATH.str.contains(_VENDORED), {"code": 0}),
    Rule("max_generated", "generated", "1 if the file's name or head says that a program wrote it.",
         _PATH.str.contains(_GENERATED_NAME) | _TEXT.str.head(600).str.contains(_GENERATED_NOTE), {"code": 0}),
    Rule("max_minified", "minified", "1 if the file is named `.min.`, or its lines average over 200 characters.",
         _PATH.str.contains(r"[.-]min\.\w+$") | (_per("characters", "lines") > 200), {"code": 0}),
]
# fmt: on
SIGNALS = {rule.name: rule for rule in reversed(RULES)}
