"""The `fast` engine: a page's tree is cut into blocks, the model chooses among them, and those are written out."""

import numpy as np

from datapipe_assets.resources.extractor_model import Extractor
from datapipe_assets.stages.extract.layout.reader import read_layout
from datapipe_assets.stages.extract.linked_data import body_in_linked_data
from datapipe_assets.stages.extract.markdown.writer import write_markdown
from datapipe_assets.stages.extract.model.choice import choose_blocks
from datapipe_assets.stages.extract.model.extras import drop_extras
from datapipe_assets.stages.extract.model.features import describe
from datapipe_assets.stages.extract.model.network import chances_of
from datapipe_assets.stages.extract.scan.nodes import Tree
from datapipe_assets.stages.extract.scan.parser import parse


def main_text(tree: Tree, model: Extractor) -> str:
    page = read_layout(tree)
    text = ""
    if len(page.blocks):
        features = describe(page, model.word_weights)
        chances = chances_of(features, model.network)
        keep = choose_blocks(page, chances)
        drop_extras(page, features, chances, keep)
        text = write_markdown(page, keep)
    body = body_in_linked_data(tree, len(text))
    return all_text(parse(body)) if body else text


def all_text(tree: Tree) -> str:
    page = read_layout(tree, keeps_menus=True)
    return write_markdown(page, np.ones(len(page.blocks), np.bool_))
