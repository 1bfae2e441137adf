"""Every call into a library's HTML parser. These run in the child process, and import only what they use."""


def trafilatura_text(html: bytes) -> str:
    from trafilatura import extract

    # `deduplicate` would carry state from page to page.
    return extract(html.decode(errors="ignore"), include_tables=True, include_comments=False, deduplicate=False) or ""


def resiliparse_text(html: bytes) -> str:
    from resiliparse.extract.html2text import extract_plain_text

    return extract_plain_text(html.decode(errors="ignore"), main_content=True, alt_texts=False, comments=False)


def with_selectors_applied(html: bytes, keep: tuple[str, ...], drop: tuple[str, ...]) -> tuple[bytes, bool]:
    """The page without what `drop` matches, or only what `keep` matches in that; and whether `keep` matched."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(html)
    dropped = tree.css(", ".join(drop)) if drop else []
    for node in reversed(dropped):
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
