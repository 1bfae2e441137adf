"""The bounds of the filter rules, whose keys come from the rule table."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictBool, create_model, field_validator

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.language_codes import language_code
from datapipe_assets.recipe.rule_table import RULES, Method, Rule
from datapipe_assets.recipe.section import Section, Share


def _number_or_false(value: object) -> object:
    if value is True or not isinstance(value, int | float | None):
        raise ValueError("give a number, or false to turn the rule off")
    return value


def _describe(rule: Rule) -> str:
    parts = [f"{rule.description} Fate: `{rule.reason}`."]
    for title, bounds in {"Drops": rule.certain, "Advisory": rule.bounds}.items():
        if bounds:
            listed = (f"{name} {'off' if bound is None else f'{bound:,.7g}'}" for name, bound in bounds.items())
            parts.append(f"{title}: {', '.join(listed)}.")
    return " ".join(parts)


_Bound = Annotated[StrictBool | float | None, BeforeValidator(_number_or_false)]
_KEYS: dict[str, Any] = {rule.key: (_Bound, Field(None, description=_describe(rule))) for rule in RULES}
Bounds: Any = create_model("Bounds", __base__=Section, **_KEYS)


class Rules(Bounds):
    """The basic, Gopher, C4 and FineWeb rules. A bound set here drops web and synthetic text; false turns it off."""

    enabled: bool = True
    remove_lines: bool = True
    """Takes leftover notices, share bars and footers out of web text."""
    method: Method = "prose"
    """`published` judges code, formulas and tables as if they were prose, splits Chinese with jieba, and removes the
    lines that C4 does from English: those under 3 words, and any that mention JavaScript or a policy."""
    strict: bool = False
    """True makes the advisory rules drop too, whatever the quality model says."""
    languages: dict[str, Bounds] = {}
    """The same bounds for web text in one language, as in `[rules.languages.zh]`."""
    kinds: dict[Kind, Bounds] = {}
    """The same bounds for one kind of source, as in `[rules.kinds.books]`."""
    licenses: tuple[str, ...] = (
        *("MIT", "MIT-0", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "0BSD", "ISC"),
        *("Zlib", "BSL-1.0", "PSF-2.0", "Python-2.0", "Unlicense", "CC0-1.0"),
    )
    """The SPDX licences under which code is kept. Add `unknown` for files in a tree that names none."""

    @field_validator("languages")
    @classmethod
    def _by_code(cls, languages: dict[str, Any]) -> dict[str, Any]:
        return {language_code(name): bounds for name, bounds in languages.items()}

    def bound(self, rule: Rule, kind: Kind, language: str | None) -> float | None:
        """The bound past which a text is dropped. None if there is none."""
        given = self._given(rule, kind, language)
        if given is not None:
            return None if given is False else given
        advisory = rule.advisory_bound(kind, language, self.method) if self.strict else None
        return rule.certain_bound(kind, language) if advisory is None else advisory

    def advisory_bound(self, rule: Rule, kind: Kind, language: str | None) -> float | None:
        """The bound past which a text is in doubt. None if there is none, or if the recipe sets the rule."""
        return rule.advisory_bound(kind, language, self.method) if self._given(rule, kind, language) is None else None

    def _given(self, rule: Rule, kind: Kind, language: str | None) -> float | bool | None:
        if not self.enabled:
            return False
        tables = [self.kinds.get(kind)]
        if kind in ("web", "synthetic"):
            tables = [self.languages.get(language or ""), *tables, self]
        given = (getattr(table, rule.key) for table in tables if table is not None)
        return next((each for each in given if each is not None), None)


class RulesRecipe(Section):
    rules: Rules = Rules()


class RulesGates(Section):
    min_rule_retention: Share = 0.1
    """The share of a crawl's documents, overall and in each language, that must pass the rules."""
