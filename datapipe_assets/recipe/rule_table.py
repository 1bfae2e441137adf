"""Every filter rule: a stored signal, and its default bounds. To add a rule, add an entry here.

A signal is an expression over `text`, `url` and the counts of `stages/rules/`. The first rule to fail names the fate.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import polars as pl

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.resources.rule_profile_model import profile_of

Method = Literal["prose", "published"]
Bounds = Mapping[str, float | None]
"""A language overrides `web`, and a kind overrides `curated`: wiki, books, papers and math. Else the rule is off."""


class Rule(NamedTuple):
    key: str
    """`min_` or `max_`, and the signal's name."""
    reason: str
    description: str
    signal: pl.Expr
    bounds: Bounds = {}
    """Mostly the published ones. They are advisory: they raise a doubt, which the quality model can overrule."""
    certain: Bounds = {}
    """Past these a text is surely junk, and is dropped."""
    needs_prose: bool = False
    """It does not judge a text that is mostly code, formulas or tables."""

    @property
    def name(self) -> str:
        return self.key[4:]

    @property
    def is_for_code(self) -> bool:
        return set(self.certain) == {"code"}

    def certain_bound(self, kind: Kind, language: str | None) -> float | None:
        return _look_up(self.certain, kind, language)

    def advisory_bound(self, kind: Kind, language: str | None, method: Method) -> float | None:
        """A language's own profile comes first, unless the published method has bounds for that language."""
        published = _look_up(self.bounds, kind, language)
        if kind not in ("web", "synthetic") or (method == "published" and language in ("en", "zh")):
            return published
        return profile_of(language or "").bounds.get(self.key, published)


def _look_up(bounds: Bounds, kind: Kind, language: str | None) -> float | None:
    if kind in ("web", "synthetic"):
        return bounds.get(language or "web", bounds.get("web"))
    return bounds.get(kind, None if kind == "code" else bounds.get("curated"))


def _per(count: str | pl.Expr, whole: str | pl.Expr) -> pl.Expr:
    count, whole = (pl.col(each) if isinstance(each, str) else each for each in (count, whole))
    return count / whole.clip(1)


_TEXT, _PATH = pl.col("text"), pl.col("url").fill_null("")
_ALL_WORDS, _ALL_TOKENS = (pl.col(name) + pl.col("other_words") for name in ("words", "tokens"))
_ALL_LINES = pl.col("lines") + pl.col("blank_lines")
_HEAD = _TEXT.str.head(200)
_SHORT_TEXT = pl.when(pl.col("characters") < 1200).then(_TEXT).otherwise(pl.lit(""))
_PASSWORD = (
    "(?i)passwor[dt]|kennwort|mot de passe|contraseña|senha|wachtwoord|hasł[oa]|şifre|парол"
    "|密[码碼]|パスワード|비밀번호"
)
_LOGIN = "log ?in|sign in|einloggen|anmelden|connexion|connecter|iniciar sesión|войти|логин|登[录錄]|ログイン|로그인"
_DENSE_SCRIPTS = {"zh": 50, "yue": 50, "ja": 50, "ko": 80}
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
    Rule("max_leftover_share", "boilerplate", "The share of characters in notices, forms and footers.",
         _per("leftover_length", pl.col("characters") + pl.col("leftover_length")), {"web": 0.3}, {"web": 0.5}),
    Rule("min_characters", "too_short", "Characters.",
         pl.col("characters"), {"web": 200}, {"web": 140, **_DENSE_SCRIPTS, "curated": 100, "code": 20}),
    Rule("max_characters", "too_long", "Characters.",
         pl.col("characters"), {"web": 1_000_000}, {"code": 1_000_000}),
    Rule("min_words", "too_few_words", "Words. In code, formulas and tables, six characters count as one.",
         _ALL_WORDS, {"web": 50}, {"curated": 25}),
    Rule("min_letter_share", "few_letters", "The share of characters that are letters.",
         _per("letters", _TEXT.str.len_chars()), {"web": 0.5}, {"web": 0.3, "wiki": 0.3, "books": 0.3},
         needs_prose=True),
    Rule("min_distinct_line_share", "few_distinct_lines", "The share of lines that are distinct.",
         1 - _per("duplicate_lines", "lines"), {"web": 0.3}, {"web": 0.25, "curated": 0.3}),
    Rule("max_lorem_ipsum", "lorem_ipsum", 'Occurrences of "lorem ipsum".',
         _TEXT.str.count_matches("(?i-u)lorem ipsum"), {"web": 0}),
    Rule("max_copyright_signs", "copyright_signs", "Occurrences of ©.",
         _TEXT.str.count_matches("©"), {"web": 5}),
    Rule("max_error_page", "error_page", '1 if "404" is in the first 100 characters and "not found" in the first 200.',
         _HEAD.str.head(100).str.contains("404") & _HEAD.str.contains("(?i)not found"), {"web": 0}),
    Rule("max_login_page", "login_page", "1 if a text under 1,200 characters keeps asking for a password.",
         _SHORT_TEXT.str.contains(_PASSWORD) & (_SHORT_TEXT.str.count_matches(f"{_PASSWORD}|{_LOGIN}") >= 3),
         {"web": 0}, needs_prose=True),
    Rule("max_repeated_5gram_share", "repeated_5grams", "The share of word 5-grams that occurred before.",
         _per("repeated_5grams", _ALL_TOKENS), {"web": 0.5}, {"web": 0.7, "curated": 0.8}),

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
           _per(f"ngram_length_{n}", "characters"), {"web": web, "zh": zh}, {"web": 0.4})
      for n, (web, zh) in _TOP_NGRAMS.items()),
    *(Rule(f"max_duplicate_{n}gram_characters", "duplicate_ngrams", f"The share of characters in repeated {n}-grams.",
           _per(f"ngram_length_{n}", "characters"), {"web": web, "zh": zh})
      for n, (web, zh) in _DUPLICATE_NGRAMS.items()),

    # Gopher: quality
    Rule("max_words", "too_long", "Words.",
         _ALL_WORDS, {"web": 100_000}),
    Rule("min_mean_word_length", "word_length", "Characters per word.",
         _per("word_length", "words"), {"en": 3, "zh": 1}, needs_prose=True),
    Rule("max_mean_word_length", "word_length", "Characters per word.",
         _per("word_length", "words"), {"en": 10, "zh": 5}, needs_prose=True),
    Rule("max_hashes_per_token", "many_hashes", "`#` per token. A token is a word or a punctuation mark.",
         _per(_TEXT.str.count_matches("#"), _ALL_TOKENS), {"web": 0.1}),
    Rule("max_ellipses_per_token", "many_ellipses", "Ellipses per token.",
         _per(_TEXT.str.count_matches(r"\.\.\.") + _TEXT.str.count_matches("…"), _ALL_TOKENS), {"web": 0.1}),
    Rule("max_bullet_line_share", "bullet_lines", "The share of lines that start with a bullet.",
         _per("bullet_lines", _ALL_LINES), {"web": 0.9}),
    Rule("max_ellipsis_line_share", "ellipsis_lines", "The share of lines that end in an ellipsis.",
         _per("ellipsis_lines", _ALL_LINES), {"web": 0.3}),
    Rule("min_alphabetic_token_share", "few_alphabetic_tokens", "The share of tokens that hold a letter.",
         _per("alphabetic_tokens", "tokens"), {"web": 0.7, "en": 0.8, "zh": 0.735}, {"web": 0.3},
         needs_prose=True),
    Rule("min_stop_words", "few_stop_words", "Distinct stop words of the text's language.",
         pl.col("stop_words"), {"en": 2, "zh": 2}, needs_prose=True),

    # C4, and FineWeb's rules, look at the lines that the line filter leaves.
    Rule("max_curly_bracket_lines", "curly_bracket", "Lines that hold `{`.",
         pl.col("text_left").str.count_matches(r"\{.*"), {"en": 0}, needs_prose=True),
    Rule("min_sentences", "few_sentences", "Sentences.",
         pl.col("sentences"), {"en": 5}, needs_prose=True),
    Rule("min_punctuated_line_share", "unpunctuated_lines", "The share of lines that end a sentence.",
         pl.when(pl.col("lines_left") > 0).then(_per("punctuated_lines", "lines_left")).otherwise(1),
         {"web": 0.12, "zh": 0.106}, needs_prose=True),
    Rule("max_short_line_share", "short_lines", "The share of lines of at most 30 characters.",
         _per("short_lines", "lines_left"), {"en": 0.67}, needs_prose=True),
    Rule("max_repeated_line_characters", "duplicate_lines", "FineWeb's share of characters in repeated lines.",
         _per("duplicate_length_left", "length_left"), {"web": 0.1}, needs_prose=True),
    Rule("max_newlines_per_token", "list_like", "Line breaks per token.",
         _per(pl.col("lines_left").clip(1) - 1, "tokens_left"), {"web": 0.3, "zh": 0.178}),

    # Structure. These have no default bound.
    Rule("max_code_share", "much_code", "The share of characters in code, inline code included.", pl.col("code_share")),
    Rule("max_math_share", "much_math", "The share of characters in formulas.", pl.col("math_share")),
    Rule("max_table_share", "many_tables", "The share of characters in tables.", pl.col("table_share")),

    # Code
    Rule("max_vendored", "vendored", "1 if the file lies in a folder of other people's code.",
         _PATH.str.contains(_VENDORED), certain={"code": 0}),
    Rule("max_generated", "generated", "1 if the file's name or head says that a program wrote it.",
         _PATH.str.contains(_GENERATED_NAME) | _TEXT.str.head(600).str.contains(_GENERATED_NOTE), certain={"code": 0}),
    Rule("max_minified", "minified", "1 if the file is named `.min.`, or its lines average over 200 characters.",
         _PATH.str.contains(r"[.-]min\.\w+$") | (_per("characters", "lines") > 200), certain={"code": 0}),
]
# fmt: on
SIGNALS = {rule.name: rule for rule in reversed(RULES)}
