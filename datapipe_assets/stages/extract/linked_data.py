"""The text that a page gives search engines as JSON-LD, and shows its readers only by script."""

import json
import re
from html import escape, unescape

from datapipe_assets.stages.extract.scan.nodes import Tree

_BODY_TO_SHOWN = 2
_MIN_BODY = 300
_BEHIND_PAYWALL = re.compile(rb'"isAccessibleForFree"\s*:\s*"?(?:[^",}]*/)?false', re.IGNORECASE)
_BODY = re.compile(r'"articleBody"\s*:\s*(?=")')
_BLOCK_TAG = re.compile(r"<(?:p|div|br|h\d)\b[^<>]*>", re.IGNORECASE)


def body_in_linked_data(tree: Tree, shown_length: int) -> bytes | None:
    """As HTML, if it is much longer than what the page shows. What is kept for subscribers is left alone."""
    start, end = tree.facts["linked_data"], tree.facts["linked_data_end"]
    wanted_length = max(_BODY_TO_SHOWN * shown_length, _MIN_BODY)
    if end - start < wanted_length or tree.html.find(b'"articleBody"', start, end) < 0:
        return None
    data = tree.html[start:end].decode(errors="ignore")
    found = _BODY.search(data)
    if not found or _BEHIND_PAYWALL.search(tree.html, start, end):
        return None
    try:  # Only this string, since the JSON around it is often faulty.
        body, _ = json.JSONDecoder(strict=False).raw_decode(data, found.end())
    except ValueError:
        return None
    if len(body) < wanted_length:
        return None
    if "&lt;p" in body:
        body = unescape(body)
    if not _BLOCK_TAG.search(body):
        body = "".join(f"<p>{escape(unescape(line))}</p>" for line in body.split("\n"))
    return body.encode(errors="ignore")
