"""The bounds of the filter rules, whose keys come from the rule table."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictBool, create_model, field_validator

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.rule_table import RULES, Rule
from datapipe_assets.recipe.section import Section, Share


def _number_or_false(value: object) -> object:
    if value is True or not isinstance(value, int | float | None):
        raise ValueError("give a number, or false to turn the rule off")
    return value


def _describe(rule: Rule) -> str:
    defaults = ", ".join(f"{name} {'off' if bound is None else f'{bound:,g}'}" for name, bound in rule.bounds.items())
    return f"{rule.description} Fate: `{rule.reason}`. Default: {defaults.replace('1e+06', '1,000,000')}."


_Bound = Annotated[StrictBool | float | None, BeforeValidator(_number_or_false)]
_KEYS: dict[str, Any] = {rule.key: (_Bound, Field(None, description=_describe(rule))) for rule in RULES}
Bounds: Any = create_model("Bounds", __base__=Section, **_KEYS)


class Rules(Bounds):
    """The basic, Gopher, C4 and FineWeb rules. A bound set here is for web and synthetic text; false turns it off."""

    enabled: bool = True
    remove_lines: bool = True
    """C4's line filter, for English web text: lines under 3 words, "javascript", cookie and policy notices."""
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
    def _in_lower_case(cls, languages: dict[str, Any]) -> dict[str, Any]:
        return {language.lower(): bounds for language, bounds in languages.items()}

    def bound(self, rule: Rule, kind: Kind, language: str | None) -> float | None:
        """None if the rule is off."""
        tables = [self.kinds.get(kind)]
        if kind in ("web", "synthetic"):
            tables = [self.languages.get(language or ""), *tables, self]
        given = (getattr(table, rule.key) for table in tables if table is not None)
        bound = next((each for each in given if each is not None), rule.default(kind, language))
        return None if bound is False or not self.enabled else bound


class RulesRecipe(Section):
    rules: Rules = Rules()


class RulesGates(Section):
    min_rule_retention: Share = 0.1
    """The share of a shard's documents, overall and in each language, that must pass the rules."""
