"""Builds a page's tree, and holds the page to the limits on size and nesting."""

import numpy as np

from datapipe_assets.stages.extract.cursor import GT, LT, SLASH, find_byte, is_space, look_up, read_name
from datapipe_assets.stages.extract.fates import MAX_BYTES, MAX_DEPTH, MAX_ELEMENTS, TOO_DEEP, TOO_LARGE, Refused
from datapipe_assets.stages.extract.scan import flags, tags
from datapipe_assets.stages.extract.scan.attributes import read_attributes
from datapipe_assets.stages.extract.scan.nesting import NONE, closed_by_end, closed_by_start
from datapipe_assets.stages.extract.scan.nodes import FACTS, NODE, Tree
from datapipe_assets.stages.extract.scan.skipping import skip_comment, skip_raw_text
from datapipe_assets.text.kernels import as_int, is_any, is_letter, kernel, peek, small_helper

_MAX_NODES = 3 * MAX_ELEMENTS
_SPARE_NODES = 4
_EMBEDDED_BYTES = 8  # What a formula counts as, when its source is in an attribute.
_NAME_BITS = (1 << 31) - 1


def parse(html: bytes, is_xml: bool = False) -> Tree:
    """With `is_xml`, any element may close itself, as in `<a id="top"/>`."""
    if len(html) > MAX_BYTES:
        raise Refused(TOO_LARGE)
    # Room for the densest markup is slow to allocate, and hardly any page needs it.
    for bytes_per_node in (24, 2):
        nodes = np.empty(min(len(html) // bytes_per_node, _MAX_NODES) + 2 * _SPARE_NODES, NODE)
        facts, open_counts = np.zeros(1, FACTS), np.zeros(len(tags.NAMES), np.int64)
        count, elements, deepest, is_full = _parse(np.frombuffer(html, np.uint8), is_xml, nodes, facts, open_counts)
        if not is_full:
            break
    if deepest > MAX_DEPTH:
        raise Refused(TOO_DEEP)
    if elements > MAX_ELEMENTS or count >= _MAX_NODES:
        raise Refused(TOO_LARGE)
    return Tree(html, nodes[:count], facts[0])


@kernel
def _parse(
    html: np.ndarray, is_xml: bool, nodes: np.ndarray, facts: np.ndarray, open_counts: np.ndarray
) -> tuple[int, int, int, bool]:
    page, root, at, starts, ends = facts[0], nodes[0], 0, 0, 0
    read_attributes(html, len(html), root, False)
    root.depth = 0
    _open(page, nodes, open_counts, tags.BODY, 0, 0)
    while at < len(html) and page.nodes < len(nodes) - _SPARE_NODES and page.deepest <= MAX_DEPTH:
        start, following = at, peek(html, at + 1)
        is_end = following == SLASH
        if peek(html, at) != LT or not (is_letter(following) or is_any(following, "/!?")):
            at = _add_text(page, nodes, html, at, -1)
            continue
        if not is_letter(peek(html, at + 1 + is_end)):
            at = skip_comment(html, at)
            continue

        full_name, at = read_name(html, at + 1 + is_end)
        tag, name, node = look_up(tags.NUMBERS, full_name), full_name & _NAME_BITS, nodes[page.nodes]
        if not is_end or peek(html, at) != GT:
            at = read_attributes(html, at, node, tag == tags.IMG)
        at += 1
        if at > len(html):  # The page was cut inside this tag.
            break
        starts, ends = starts + (not is_end), ends + is_end
        if max(starts, ends) > MAX_ELEMENTS:
            break
        traits, closed, opens = tags.TRAITS[tag], NONE, not is_end

        if is_end:
            if open_counts[tag] or traits & tags.HEADING:
                closed = closed_by_end(nodes, page.current, tag, name)
            if not closed and tag in (tags.P, tags.BR):  # A browser makes an empty element of these.
                read_attributes(html, len(html), node, False)
                opens = True
        elif traits & tags.IGNORED:
            _note_page_tag(page, root, node, tag)
            continue
        elif traits & tags.RAW and tag != tags.XMP:
            content = at
            if not node.flags & flags.SELF_CLOSED:
                at = skip_raw_text(html, at, full_name, tag == tags.SCRIPT)
            if not _note_raw_text(page, node, tag, content, at):
                continue
        elif tag == tags.A:
            if open_counts[tags.A]:
                closed = closed_by_end(nodes, page.current, tag, name)
        elif traits & (tags.BLOCK | tags.RUBY_TEXT | tags.IS_BUTTON) or tag == tags.RB or page.in_foreign:
            closed = closed_by_start(nodes, page.current, open_counts, tag, page.in_foreign > 0)
            if closed < 0:
                continue

        if closed:
            _close(page, nodes, open_counts, closed, at if is_end else start)
        if not opens:
            continue
        _open(page, nodes, open_counts, tag, name, start)
        may_close_itself = is_xml or page.in_foreign or traits & (tags.UNSHOWN | tags.FORMULA)
        if is_end or traits & tags.VOID or tag == tags.SCRIPT or (node.flags & flags.SELF_CLOSED and may_close_itself):
            _close(page, nodes, open_counts, page.current, at)
        elif tag == tags.XMP:
            at = _add_text(page, nodes, html, at, skip_raw_text(html, at, full_name, False))
    is_full = page.nodes >= len(nodes) - _SPARE_NODES
    _close(page, nodes, open_counts, 0, len(html))
    return page.nodes, max(starts, ends), page.deepest, is_full


@small_helper
def _add_text(page: np.void, nodes: np.ndarray, html: np.ndarray, start: int, stop: int) -> int:
    """Up to the next `<`, if `stop` is negative. Returns where the text stops."""
    first = start
    while is_space(peek(html, first)):
        first += 1
    if stop < 0:
        stop = first if first > start and peek(html, first) == LT else find_byte(html, LT, first + 1, len(html))
    last = stop
    while last > first and is_space(peek(html, last - 1)):
        last -= 1
    node = nodes[np.uintp(page["nodes"])]
    page["nodes"] += 1
    node.tag, node.end, node.start, node.stop, node.plain = tags.TEXT, page["nodes"], start, stop, last - first
    if not page["in_unshown"]:
        page["linked"] += last - first if page["in_link"] else 0
        page["plain"] += 0 if page["in_link"] else last - first
    return stop


@small_helper
def _open(page: np.void, nodes: np.ndarray, open_counts: np.ndarray, tag: int, name: int, start: int) -> None:
    """The next node has its attributes already. Until it is closed, its counts are the page's at its start."""
    node = nodes[np.uintp(page["nodes"])]
    node.tag, node.name, node.start, node.parent, node.holds = tag, name, start, page["current"], 0
    node.plain, node.linked, node.links = page["plain"], page["linked"], page["links"]
    node.depth = nodes[np.uintp(page["current"])].depth + (page["nodes"] > 0)
    page["current"], page["deepest"] = page["nodes"], max(page["deepest"], node.depth)
    page["nodes"] += 1
    page["links"] += tag == tags.A
    if node.flags & flags.COUNTED and tags.TRAITS[np.uintp(tag)] & (tags.LIST | tags.ITEM):
        page["has_counted_list"] = True
    if node.flags & flags.EMBEDDED and not page["in_unshown"]:
        page["plain"] += _EMBEDDED_BYTES
    _count(page, open_counts, node, 1)


@small_helper
def _close(page: np.void, nodes: np.ndarray, open_counts: np.ndarray, outermost: int, stop: int) -> None:
    while True:
        number = page["current"]
        node = nodes[np.uintp(number)]
        parent = nodes[np.uintp(node.parent)]
        node.end, node.stop, node.links = page["nodes"], stop, page["links"] - node.links
        node.plain, node.linked = page["plain"] - node.plain, page["linked"] - node.linked
        parent.holds |= node.holds | tags.TRAITS[np.uintp(node.tag)]
        page["current"] = as_int(node.parent)
        _count(page, open_counts, node, -1)
        if not number or (number <= outermost and not parent.flags & flags.ENDED):
            return


@small_helper
def _count(page: np.void, open_counts: np.ndarray, node: np.void, step: int) -> None:
    traits = tags.TRAITS[np.uintp(node["tag"])]
    open_counts[np.uintp(node["tag"])] += step
    if traits & (tags.LINK | tags.FOREIGN | tags.UNSHOWN):
        page["in_link"] += step if traits & tags.LINK and node["flags"] & flags.HAS_TARGET else 0
        page["in_foreign"] += step if traits & tags.FOREIGN else 0
        page["in_unshown"] += step if traits & tags.UNSHOWN and not node["flags"] & flags.REVEALED else 0


@small_helper
def _note_page_tag(page: np.void, root: np.void, node: np.void, tag: int) -> None:
    if tag == tags.BODY and not root["classes_end"]:
        root["classes"], root["classes_end"] = node["classes"], node["classes_end"]
        root["id"], root["id_end"] = node["id"], node["id_end"]
    elif tag == tags.META:
        page["is_article"] |= node["flags"] & flags.ARTICLE > 0
        if node["flags"] & flags.DESCRIPTION and not page["description_end"]:
            page["description"], page["description_end"] = node["style"], node["style_end"]


@small_helper
def _note_raw_text(page: np.void, node: np.void, tag: int, start: int, end: int) -> bool:
    """Whether the element belongs in the tree, as a script does that holds a formula."""
    if tag == tags.TITLE and page["title"] == page["title_end"] and not page["in_unshown"]:
        page["title"], page["title_end"] = start, end
    if tag != tags.SCRIPT:
        return False
    if node["flags"] & flags.LINKED_DATA and end - start > page["linked_data_end"] - page["linked_data"]:
        page["linked_data"], page["linked_data_end"] = start, end
    if node["flags"] & flags.TEX_SCRIPT:
        node["flags"] |= flags.EMBEDDED
        page["has_tex_scripts"] = True
    return node["flags"] & flags.TEX_SCRIPT > 0
