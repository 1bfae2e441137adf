"""The fast engine's steps, in order. Kernels run here; all that the parser does is sent to the child process."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from datapipe_assets.resources.extractor_model import Extractor
from datapipe_assets.stages.extract import parsers
from datapipe_assets.stages.extract.batch import Batch
from datapipe_assets.stages.extract.fast.blocks import read_layout
from datapipe_assets.stages.extract.fast.layout import PROSE, Layout
from datapipe_assets.stages.extract.fast.render import render
from datapipe_assets.stages.extract.fast.scores import choose_blocks, score_blocks
from datapipe_assets.stages.extract.fast.slim import Slim, slim

_UNSURE_BELOW_F1 = 0.35
# With less prose than this, trafilatura has nothing better to find.
_PROSE_WORTH_A_SECOND_OPINION = 150


class Verdict(NamedTuple):
    text: str
    is_sure: bool


def parse(
    batch: Batch, pages: Mapping[int, bytes], slims: Mapping[int, Slim], keep_menus: bool = False
) -> dict[int, bytes]:
    """Each slimmed page's tree. The few pages with formulas need their attributes, so they are first parsed whole."""
    with_formulas = {number: (pages[number],) for number, page in slims.items() if page.has_formulas}
    plain = {number: page for number, page in slims.items() if not page.has_formulas}
    plain |= batch.here(partial(slim, keep_menus=keep_menus), batch.apart(parsers.with_formulas_as_text, with_formulas))
    return batch.apart(parsers.parsed_body, {number: (page.html,) for number, page in plain.items()})


def main_text(page: Layout, model: Extractor) -> Verdict:
    if not len(page.blocks):
        return Verdict("", True)
    keep, expected_f1 = choose_blocks(page, score_blocks(page, model))
    is_sure = expected_f1 >= _UNSURE_BELOW_F1 or page.counts[:, PROSE].sum() < _PROSE_WORTH_A_SECOND_OPINION
    return Verdict(render(page, keep), is_sure)


def all_text(tree: bytes) -> str:
    page = read_layout(tree)
    return render(page, np.ones(len(page.blocks), np.bool_))
