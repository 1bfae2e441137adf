"""Ranks the candidates, and draws the ranking."""

from collections.abc import Mapping
from html import escape
from statistics import geometric_mean

OVERALL = "all sources"
Ranking = dict[str, dict[str, float]]
"""For each source and for `OVERALL`, each candidate's perplexity, the best first."""

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#777777")
_LINE, _LABELS, _BARS = 20, 220, 420


def rank(perplexities: Mapping[str, Mapping[str, float]]) -> Ranking:
    """From each candidate's perplexity by source. Overall, every source counts the same."""
    columns = {name: {OVERALL: geometric_mean(found.values()), **found} for name, found in perplexities.items()}
    sources = next(iter(columns.values()))
    return {
        source: dict(sorted(((name, found[source]) for name, found in columns.items()), key=lambda pair: pair[1]))
        for source in sources
    }


def plot(ranking: Ranking) -> str:
    """An SVG bar chart, with a scale for each source."""
    colours = {name: _COLOURS[number % len(_COLOURS)] for number, name in enumerate(ranking[OVERALL])}
    shapes, y = [f'<text x="8" y="{_LINE}" font-size="15">Validation perplexity (lower is better)</text>'], _LINE
    for source, found in ranking.items():
        y += 2 * _LINE
        shapes.append(f'<text x="8" y="{y}" font-weight="bold">{escape(source)}</text>')
        for name, perplexity in found.items():
            y, width = y + _LINE, round(_BARS * perplexity / max(found.values()))
            shapes += [
                f'<text x="{_LABELS - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{_LABELS}" y="{y - 12}" width="{width}" height="15" fill="{colours[name]}"/>',
                f'<text x="{_LABELS + width + 6}" y="{y}">{perplexity:,.1f}</text>',
            ]
    size = f'width="{_LABELS + _BARS + 80}" height="{y + _LINE}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
