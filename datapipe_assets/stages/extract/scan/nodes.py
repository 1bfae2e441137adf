"""The tree that the parser builds. It copies nothing: a node points at the page's bytes."""

from typing import NamedTuple

import numpy as np

from datapipe_assets.stages.extract.cursor import record

_FIELDS = (
    "tag parent depth end start stop name plain linked links "
    "classes classes_end id id_end role role_end style style_end"
)
NODE = np.dtype([("flags", np.int64), ("holds", np.int64)] + [(name, np.int32) for name in _FIELDS.split()], align=True)
"""An element or a run of text, in document order, so that the nodes before `end` are its descendants.

`start` and `stop` are its bytes in the page, and the last eight fields are those of its attributes' values.
`plain` and `linked` are the bytes of shown text in it, `holds` joins the traits of its descendants, and `name` is the
hash of its tag's name. Text has only `tag`, `end`, `start`, `stop` and `plain`, which is 0 for white space."""

_SAID = "title title_end description description_end linked_data linked_data_end is_article"
_SEEN = "has_tex_scripts has_counted_list"
_STATE = "nodes deepest current plain linked links in_link in_foreign in_unshown"
FACTS = record(f"{_SAID} {_SEEN} {_STATE}", np.int64)
"""What the page says of itself, mostly as spans of its bytes; what it holds; and the parser's state: its running
totals, and how many links, drawings or formulas, and unshown elements are open."""


class Tree(NamedTuple):
    html: bytes
    nodes: np.ndarray
    facts: np.void
