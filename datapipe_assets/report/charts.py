"""Charts as image addresses. An image runs no script and loads nothing, whatever its labels hold."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pygal
from pygal.style import Style

from datapipe_assets.report.facts import Distribution

_STYLE = Style(
    background="transparent",
    plot_background="transparent",
    foreground="#444",
    foreground_subtle="#ccc",
    colors=("#4f6bed", "#d9480f"),
    opacity="1",
    font_family="sans-serif",
    label_font_size=12,
    major_label_font_size=12,
    legend_font_size=12,
    title_font_size=14,
)
_CONTROLS = re.compile("[\x00-\x1f\ufffe\uffff]")


def bar_chart(labels: Sequence[object], series: Mapping[str, Sequence[float]]) -> str:
    height = 60 + len(labels) * (8 + 14 * len(series)) + 24 * (len(series) > 1)
    chart = pygal.HorizontalBar(**_options(height, len(series) > 1), truncate_label=32, max_scale=6)
    chart.x_labels = [_CONTROLS.sub("", str(label)) for label in reversed(labels)]
    for name, values in series.items():
        chart.add(name, list(reversed(values)))
    return _address(chart)


def histogram_chart(distribution: Distribution) -> str:
    title, edges, counts, threshold = distribution
    chart = pygal.Histogram(**_options(230, threshold is not None), title=title, max_scale=5)
    chart.x_labels = [{"value": at, "label": f"{float(f'{edges[at]:.2g}'):,g}"} for at in range(0, len(edges), 10)]
    chart.add("documents", [(count, at, at + 1) for at, count in enumerate(counts) if count])
    if threshold is not None:
        at = float(np.interp(threshold, edges, range(len(edges))))
        chart.add(f"threshold {threshold:g}", [(max(counts), at - 0.06, at + 0.06)])
    return _address(chart)


def _options(height: int, has_legend: bool) -> dict[str, Any]:
    legend = {"show_legend": has_legend, "legend_at_bottom": True, "truncate_legend": -1}
    return {
        "style": _STYLE,
        "width": 520,
        "height": height,
        "js": [],
        "no_prefix": True,
        "margin": 10,
        "margin_right": 30,
        **legend,
    }


def _address(chart: pygal.Graph) -> str:
    return f"data:image/svg+xml;base64,{b64encode(chart.render()).decode()}"
