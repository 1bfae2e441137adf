"""Compares PDF libraries with our reader, on PDFs whose source text is known.

    pip install pdf-inspector liteparse pdf-oxide
    python -m benchmarks.pdf_libraries paper.pdf paper.tex [PDF SOURCE...]

A source is LaTeX, HTML or plain text. Its runs of six words, in which a Han character is a word, are the truth. A split
word, a running head or a column out of order breaks them. A source has words that no page shows, so no score nears 1.
"""

import html
import re
import sys
import time
import unicodedata
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import liteparse
import pdf_inspector
import pdf_oxide
import pypdfium2

from datapipe_assets.stages.read.documents.pdf.convert import convert_pdf

_RUN = 6


def _as_plain(markup: str) -> str:
    return html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", markup))


def _pdfium(content: bytes) -> str:
    pages = (page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(content))
    return "\n".join(pages).replace("\ufffe", "")  # its mark for a hyphen at a line's end


def _liteparse(content: bytes) -> str:
    return liteparse.LiteParse(ocr_enabled=False, output_format="markdown", quiet=True).parse(content).text


_READERS: dict[str, Callable[[bytes], str]] = {
    "ours, on pypdfium2": lambda content: b"".join(convert_pdf(content).sections).decode(),
    "pypdfium2's plain text": _pdfium,
    "pdf-inspector": lambda content: pdf_inspector.process_pdf_bytes(content).markdown or "",
    "liteparse": _liteparse,
    "pdf-oxide": lambda content: pdf_oxide.PdfDocument.from_bytes(content).to_markdown_all(),
}


def _runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"[\u4e00-\u9fff]|[a-z]+", unicodedata.normalize("NFKC", _as_plain(text)).lower())
    return {tuple(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1)}


def _truth(source: Path) -> set[tuple[str, ...]]:
    text = source.read_text(errors="ignore")
    return _runs(re.sub(r"(?<!\\)%.*|\\[a-zA-Z]+", " ", text) if source.suffix == ".tex" else text)


def main() -> None:
    files = list(map(Path, sys.argv[1:]))
    pairs = [(pdf.read_bytes(), _truth(source)) for pdf, source in zip(files[::2], files[1::2], strict=True)]
    pages = sum(len(pypdfium2.PdfDocument(content)) for content, _ in pairs)
    print(f"{len(pairs)} files, {pages} pages\n")
    print("| Reader | Recall | Precision | CPU a page |\n| --- | --- | --- | --- |")
    for name, read in _READERS.items():
        started = time.process_time()
        texts = [read(content) for content, _ in pairs]
        milliseconds = (time.process_time() - started) * 1e3 / pages
        found = [(_runs(text), truth) for text, (_, truth) in zip(texts, pairs, strict=True)]
        recall = mean(len(runs & truth) / len(truth) for runs, truth in found)
        precision = mean(len(runs & truth) / max(len(runs), 1) for runs, truth in found)
        print(f"| {name} | {recall:.3f} | {precision:.3f} | {milliseconds:.1f} ms |")


if __name__ == "__main__":
    main()
