"""A histogram as a small SVG. A plotting library would cost each run more than most stages do."""

from collections.abc import Sequence

import numpy as np

from datapipe_assets.commit.histogram import BINS, Histogram

_BAR, _HEIGHT, _MARGIN = 10, 90, 20


def histogram_svg(histogram: Histogram, counts: Sequence[float], threshold: float | None) -> str:
    width, floor = BINS * _BAR, _MARGIN + _HEIGHT
    heights = [_HEIGHT * count / max(*counts, 1) for count in counts]
    bars = "".join(f"M{bar * _BAR} {floor}v-{max(h, 1):.0f}h{_BAR - 1}V{floor}z" for bar, h in enumerate(heights) if h)
    shapes = [
        f'<path d="{bars}" fill="#4f6bed"/><path d="M0 {floor}h{width}" stroke="#888"/>',
        f'<text y="{floor + 14}">{histogram.lowest:g}</text>',
        f'<text x="{width}" y="{floor + 14}" text-anchor="end">{histogram.highest:g}</text>',
        f'<text x="{width // 2}" y="{floor + 14}" text-anchor="middle">{sum(counts):,.0f} documents</text>',
    ]
    if threshold is not None:
        x = np.interp(threshold, histogram.edges, np.arange(BINS + 1)) * _BAR
        anchor = "end" if x > width / 2 else "start"
        shapes.append(f'<path d="M{x:.0f} 14V{floor}" stroke="#d9480f" stroke-width="2" stroke-dasharray="4"/>')
        shapes.append(f'<text x="{x:.0f}" y="11" text-anchor="{anchor}" fill="#d9480f">threshold {threshold:g}</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{floor + _MARGIN}" '
        f'font-family="sans-serif" font-size="11" fill="#888">{"".join(shapes)}</svg>'
    )
