"""Every call into an HTML parser. These run in the child process, and import only what they use."""

from datapipe_assets.stages.extract.fates import MAX_ELEMENTS, TOO_LARGE, Refused


def trafilatura_text(html: bytes) -> str:
    from trafilatura import extract

    # `deduplicate` would carry state from page to page.
    return extract(html.decode(errors="ignore"), include_tables=True, include_comments=False, deduplicate=False) or ""


def resiliparse_text(html: bytes) -> str:
    from resiliparse.extract.html2text import extract_plain_text

    return extract_plain_text(html.decode(errors="ignore"), main_content=True, alt_texts=False, comments=False)


def parsed_body(html: bytes) -> bytes:
    """The tree that a browser would build, written out again with every element closed."""
    from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

    body = LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS).body
    tree = ((body and body.html) or "").encode()
    # The parser copies unclosed formatting tags into every later paragraph, so a small page can give a huge tree.
    if len(tree) > MAX_ELEMENTS and tree.count(b"</") > MAX_ELEMENTS:
        raise Refused(TOO_LARGE)
    return tree


def with_formulas_as_text(html: bytes) -> bytes:
    from selectolax.lexbor import LexborHTMLParser

    from datapipe_assets.stages.extract.formulas import write_out_formulas

    tree = LexborHTMLParser(html)
    write_out_formulas(tree)
    return (tree.html or "").encode()


def with_selectors_applied(html: bytes, keep: tuple[str, ...], drop: tuple[str, ...]) -> tuple[bytes, bool]:
    """The page without what `drop` matches, or only what `keep` matches in that; and whether `keep` matched."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(html)
    for node in reversed(tree.css(", ".join(drop))) if drop else ():
        if node.tag == "html":
            return b"", False
        node.remove()
    kept = {node.mem_id: node for node in tree.css(", ".join(keep))} if keep else {}
    parts = []
    for node in kept.values():
        around = node.parent
        while around and around.mem_id not in kept:
            around = around.parent
        if not around:
            wrapper = "table" if node.tag in ("thead", "tbody", "tfoot", "tr", "td", "th") else "div"
            parts.append(f"<{wrapper}>{node.html}</{wrapper}>")
    return ("".join(parts) or tree.html or "").encode(), bool(parts)
