"""Ranks the candidates, says which differences are beyond the seeds' spread, and draws that."""

from collections.abc import Mapping, Sequence
from html import escape
from statistics import fmean, stdev
from typing import Literal, Self

from pydantic import BaseModel

from datapipe_assets.commit.digest import digest
from datapipe_assets.resources.object_store import ObjectStore

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#777777")
_LINE, _LABELS, _BARS = 20, 220, 420


class Comparison(BaseModel):
    """Each table goes by target, the mean of all first, and then by candidate, the best first."""

    format: Literal[2] = 2
    ranking: dict[str, dict[str, float]]
    """The mean bits per byte."""
    seeds: dict[str, dict[str, list[float]]]
    """Each seed's."""
    within_spread: dict[str, list[str]]
    """The other candidates that the seeds do not tell from the best."""
    trained_tokens: int
    dataset_tokens: dict[str, int]
    """Each candidate's. One with fewer than are trained on is repeated."""
    parameters: int
    """Without the embeddings."""
    hardware: str
    unjudged: list[str]
    """The sources of which no document is held out."""
    plot: str = ""
    """The SVG file's address. This record lies beside it as JSON."""

    def cell(self, target: str, name: str) -> str:
        values = self.seeds[target][name]
        return f"{fmean(values):.3f}" + (f" ± {stdev(values):.3f}" if len(values) > 1 else "")

    def verdict(self, target: str) -> str:
        best, close = next(iter(self.ranking[target])), self.within_spread[target]
        if len(self.seeds[target][best]) == 1:
            return f"{best}, by one seed, which shows no spread"
        return f"within the spread: {', '.join([best, *close])}" if close else best

    def saved(self, store: ObjectStore) -> Self:
        path = f"ablations/{digest(self.seeds)[:16]}"
        store.put(f"{path}.json", self.model_dump_json(indent=2, exclude={"plot"}).encode())
        store.put(f"{path}.svg", self.svg().encode())
        return self.model_copy(update={"plot": store.address(f"{path}.svg")})

    def svg(self) -> str:
        """A bar for each mean and a dot for each seed, with a scale for each target."""
        names = next(iter(self.ranking.values()))
        colours = {name: _COLOURS[number % len(_COLOURS)] for number, name in enumerate(names)}
        shapes, y = [f'<text x="8" y="{_LINE}" font-size="15">Bits per byte (lower is better)</text>'], _LINE
        for target, found in self.seeds.items():
            y, scale = y + 2 * _LINE, _BARS / max(map(max, found.values()))
            shapes.append(f'<text x="8" y="{y}" font-weight="bold">{escape(target)}</text>')
            for name, values in found.items():
                y, width = y + _LINE, round(scale * fmean(values))
                shapes += [
                    f'<text x="{_LABELS - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
                    f'<rect x="{_LABELS}" y="{y - 12}" width="{width}" height="15" fill="{colours[name]}"/>',
                    *(f'<circle cx="{_LABELS + scale * value:.1f}" cy="{y - 4}" r="2"/>' for value in values),
                    f'<text x="{_LABELS + _BARS + 8}" y="{y}">{self.cell(target, name)}</text>',
                ]
        size = f'width="{_LABELS + _BARS + 120}" height="{y + _LINE}"'
        head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
        return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


def by_target(runs: Mapping[str, Sequence[Mapping[str, float]]], overall: str) -> dict[str, dict[str, list[float]]]:
    """From each candidate's runs to `Comparison.seeds`. Overall, every target counts the same."""
    tables: dict[str, dict[str, list[float]]] = {}
    for name, own in runs.items():
        for run in own:
            for target, bits in {overall: fmean(run.values()), **run}.items():
                tables.setdefault(target, {}).setdefault(name, []).append(bits)
    return {target: dict(sorted(table.items(), key=lambda pair: fmean(pair[1]))) for target, table in tables.items()}


def within_spread(table: Mapping[str, Sequence[float]]) -> list[str]:
    """Those after the first that Welch's t-test does not tell from it at the level of 5%."""
    from scipy.stats import ttest_ind_from_stats

    def differ(one: Sequence[float], other: Sequence[float]) -> bool:
        if len(one) == 1:
            return False
        figures = [figure for values in (one, other) for figure in (fmean(values), stdev(values), len(values))]
        return bool(ttest_ind_from_stats(*figures, equal_var=False).pvalue < 0.05)

    best, *others = table
    return [name for name in others if not differ(table[best], table[name])]
