"""Fills the templates. The stored report and the pages share one environment, one frame and one style sheet."""

import hashlib
import json
import re
from base64 import b64encode
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from datapipe_assets.insight.query import DROPPED
from datapipe_assets.report import census
from datapipe_assets.report.card_facts import CardFacts
from datapipe_assets.report.facts import Facts

_TEMPLATES = Path(__file__).with_name("templates")
_STYLE = (_TEMPLATES / "style.css").read_text(encoding="utf-8")
_STYLE_HASH = b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
POLICY = f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; img-src data:; base-uri 'none'"
"""The Content-Security-Policy of the stored report."""
# Control characters, those that turn the text around them back to front, and halves of characters.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render_report(facts: Facts) -> str:
    """The stored file. It has no server behind it, so its figures lead nowhere."""
    return html_environment().get_template("report.html").render(facts=facts, is_linked=False)


def render_card(facts: CardFacts) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", facts.recipe_toml))])
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"cell": _cell, "markdown_cell": _markdown_cell}
    return environment.get_template("card.md").render(facts=facts, fence=fence, quote=json.dumps)


@cache
def html_environment(*more_templates: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*more_templates, _TEMPLATES]),
        autoescape=True,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "number": number,
        "exactly": _exactly,
        "percent": _percent,
        "name": _name,
        "short": _short,
        "counted": _counted,
    }
    constants = {
        "STYLE": Markup(_STYLE),
        "POLICY": POLICY,
        "DROPPED": DROPPED,
        "SOME": census.SOME,
        "MOST": census.MOST,
    }
    environment.globals |= {"link": link, **constants}
    return environment


def link(path: str, **parameters: object) -> str:
    """Relative, so that it holds under any prefix."""
    given = {name: value for name, value in parameters.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def number(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 1000 else f"{value:.3g}"


def _exactly(value: float | None) -> str:
    """For a form's field."""
    return "" if value is None else repr(value).removesuffix(".0")


def _percent(part: float, whole: float = 1) -> str:
    share = part / whole if whole else 0
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _name(name: object) -> Markup:
    """As recipes and commands spell it, but a narrow screen may break it."""
    return Markup("_<wbr>").join(str(_visible(str(name))).split("_"))


def _short(value: float) -> str:
    for unit, letter in ((1e6, "M"), (1e3, "k")):
        if abs(value) >= unit:
            return f"{value / unit:.3g}{letter}"
    return f"{value:.3g}"


def _visible(value: object) -> object:
    """Every value passes here, so no template can forget it."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return _UNSEEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", value.replace("\r\n", "\n"))
    return value


def _cell(value: object) -> str:
    if isinstance(value, float) and not value.is_integer():
        return f"{value:,.3f}"
    return f"{value:,.0f}" if isinstance(value, int | float) else "" if value is None else str(value)


def _markdown_cell(value: object) -> str:
    """Text goes into a code span, where Markdown reads nothing but the table's bar."""
    text = re.sub(r"[\s`\\]+", " ", _cell(value)).replace("|", "\\|").strip()
    return f"`{text}`" if isinstance(value, str) and text else text
