"""Every call into an HTML parser. These run in the child process, and import only what they use."""


def trafilatura_text(html: bytes) -> str:
    from trafilatura import extract

    # `deduplicate` would carry state from page to page.
    return extract(html.decode(errors="ignore"), include_tables=True, include_comments=False, deduplicate=False) or ""


def resiliparse_text(html: bytes) -> str:
    from resiliparse.extract.html2text import extract_plain_text

    return extract_plain_text(html.decode(errors="ignore"), main_content=True, alt_texts=False, comments=False)
