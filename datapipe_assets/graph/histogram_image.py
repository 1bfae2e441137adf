"""A histogram as a Markdown image. The UI shows Markdown in place only under 1,000 characters, so the SVG is terse."""

from base64 import b64encode
from collections.abc import Sequence

import numpy as np

from datapipe_assets.commit.histogram import BINS, Histogram

_BAR, _TOP, _FLOOR = 9, 18, 98
_WIDTH = BINS * _BAR


def histogram_markdown(histogram: Histogram, counts: Sequence[float], threshold: float | None) -> str:
    heights = [int(np.ceil((_FLOOR - _TOP) * count / max(*counts, 1))) for count in counts]
    outline = "".join(f"V{_FLOOR - height}h{_BAR}" for height in heights)
    shapes = [
        f'<path d="M0 99{outline}V99" fill="#56e"/><text y="112">{histogram.lowest:g}</text>',
        f'<text x="{_WIDTH}" y="112" text-anchor="end">{histogram.highest:,.0f}</text>',
    ]
    if threshold is not None:
        x = np.interp(threshold, histogram.edges, np.arange(BINS + 1)) * _BAR
        shapes.append(f'<path d="M{x:.0f} 14V99" stroke="#d40"/>')
        shapes.append(
            f'<text x="{np.clip(x - 40, 0, _WIDTH - 100):.0f}" y="11" fill="#d40">threshold {threshold:g}</text>'
        )
    style = f'width="{_WIDTH}" height="115" font-family="sans-serif" font-size="12" fill="#888"'
    image = f'<svg xmlns="http://www.w3.org/2000/svg" {style}>{"".join(shapes)}</svg>'
    return f"![{histogram.column}](data:image/svg+xml;base64,{b64encode(image.encode()).decode()})"
