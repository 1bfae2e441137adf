import json
import re
from pathlib import Path

import jinja2

from datapipe_assets.report.charts import bar_chart, histogram_chart
from datapipe_assets.report.facts import Facts


def render_report(facts: Facts) -> str:
    environment = _environment(autoescape=True)
    return environment.get_template("report.html").render(facts=facts, bars=bar_chart, histogram=histogram_chart)


def render_card(facts: Facts) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", facts.recipe_toml))])
    return _environment(autoescape=False).get_template("card.md").render(facts=facts, fence=fence, quote=json.dumps)


def _environment(autoescape: bool) -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=autoescape, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"cell": _cell, "markdown_cell": _markdown_cell}
    return environment


def _cell(value: object) -> str:
    if isinstance(value, float) and not value.is_integer():
        return f"{value:,.3f}"
    return f"{value:,.0f}" if isinstance(value, int | float) else "" if value is None else str(value)


def _markdown_cell(value: object) -> str:
    """Text goes into a code span, where Markdown reads nothing but the table's bar."""
    text = re.sub(r"[\s`\\]+", " ", _cell(value)).replace("|", "\\|").strip()
    return f"`{text}`" if isinstance(value, str) and text else text
