"""CPU time and peak memory of each input format, from the stored file to tables of clean text.

    python -m benchmarks.formats [--megabytes 60] [FORMAT...]

Each is read in a fresh process, with all its pieces. CPU time includes the parsers' process, and leaves out start-up.
"""

import argparse
import bz2
import csv
import gzip
import io
import json
import lzma
import os
import resource
import sys
import tarfile
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from random import Random

import psutil

from benchmarks import made_up_files
from benchmarks.made_up_files import Drawn
from benchmarks.measure import Cost, measure
from datapipe_assets.demo.articles import ARTICLES

Texts = list[str]
_ROW_CHARACTERS = 3000
_WARM_RUNS = 20


def _texts(characters: int, language: str) -> Texts:
    """Documents of about 3 kB. Their words are shuffled, so that they pack no better than real text."""
    source = "\n".join(article.text for article in ARTICLES if article.language == language)
    words = source.split() if language == "en" else list("".join(source.split()))
    random, (space, length) = Random(0), (" ", 105) if language == "en" else ("", 200)
    paragraphs = (space.join(random.choices(words, k=length)).capitalize() + "." for _ in count())
    return ["\n\n".join(next(paragraphs) for _ in range(5)) for _ in range(max(characters // _ROW_CHARACTERS, 1))]


def _rows(texts: Texts) -> list[dict[str, object]]:
    return [{"id": n, "url": f"https://a.example/{n}", "text": text, "year": 2026} for n, text in enumerate(texts)]


def _json_lines(texts: Texts) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in _rows(texts)).encode()


def _csv(texts: Texts) -> bytes:
    file, rows = io.StringIO(), _rows(texts)
    csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return file.getvalue().encode()


def _columns(texts: Texts, is_parquet: bool, picture_bytes: int = 0) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet

    rows, file = _rows(texts), io.BytesIO()
    if picture_bytes:
        rows = [row | {"image": {"bytes": os.urandom(picture_bytes), "path": "a.png"}} for row in rows]
    table = pa.Table.from_pylist(rows)
    if is_parquet:
        pyarrow.parquet.write_table(table, file, row_group_size=1000)
    else:
        with pa.ipc.new_stream(file, table.schema) as writer:
            writer.write_table(table, max_chunksize=1000)
    return file.getvalue()


def _html(text: str) -> str:
    return "".join(f"<p>{paragraph}</p>" for paragraph in text.split("\n\n"))


def _warc(texts: Texts) -> bytes:
    def record(number: int, text: str) -> bytes:
        block = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<html><body>{_html(text)}</html>".encode()
        head = f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: https://a.example/{number}\r\n"
        return gzip.compress(f"{head}Content-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n", 1)

    return b"".join(record(number, text) for number, text in enumerate(texts))


def _pdf(texts: Texts) -> bytes:
    def page(text: str) -> Iterator[Drawn]:
        lines = [line for paragraph in text.split("\n\n") for line in (*textwrap.wrap(paragraph, 52), "")]
        return (Drawn(line, 60 + 260 * (at // 40), 90 + 12 * (at % 40)) for at, line in enumerate(lines) if line)

    return made_up_files.pdf([*page(text), Drawn(str(number), 300, 750)] for number, text in enumerate(texts, 1))


def _notebook(texts: Texts) -> bytes:
    code = {"cell_type": "code", "source": ["print(6 * 7)"], "outputs": [{"output_type": "stream", "text": ["42"]}]}
    cells = [cell for text in texts for cell in ({"cell_type": "markdown", "source": text}, code)]
    return json.dumps({"cells": cells}).encode()


def _wiki(texts: Texts) -> bytes:
    def marked_up(text: str) -> str:
        text = text.replace(" the ", " [[Article|the]] ").replace(" is ", " is {{convert|5|km}} ")
        return text.replace("\n\n", "<ref>{{cite web|url=https://a.example/|title=A}}</ref>\n\n== Part ==\n")

    pages = (made_up_files.wiki_page(n, f"Page {n}", marked_up(text)) for n, text in enumerate(texts))
    return made_up_files.wiki_dump(pages)


def _multistream(content: bytes) -> bytes:
    return b"".join(bz2.compress(content[at : at + 500_000]) for at in range(0, len(content), 500_000))


def _tar(texts: Texts) -> bytes:
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as package:
        for number, text in enumerate(texts):
            entry = tarfile.TarInfo(f"{number}.txt")
            entry.size = len(content := text.encode())
            package.addfile(entry, io.BytesIO(content))
    return file.getvalue()


# For each file: how it is written, and its text's size as a share of the large size.
_FILES: dict[str, tuple[Callable[[Texts], bytes], float]] = {
    "rows.jsonl": (_json_lines, 1),
    "rows.jsonl.gz": (lambda texts: gzip.compress(_json_lines(texts), 1), 1),
    "rows.jsonl.bz2": (lambda texts: bz2.compress(_json_lines(texts)), 0.25),
    "rows.jsonl.xz": (lambda texts: lzma.compress(_json_lines(texts), preset=0), 0.25),
    "array.json": (lambda texts: json.dumps(_rows(texts)).encode(), 1),
    "rows.csv": (_csv, 1),
    "rows.parquet": (lambda texts: _columns(texts, is_parquet=True), 1),
    "pictures.parquet": (lambda texts: _columns(texts, is_parquet=True, picture_bytes=250_000), 0.1),
    "rows.arrow": (lambda texts: _columns(texts, is_parquet=False), 1),
    "pictures.arrow": (lambda texts: _columns(texts, is_parquet=False, picture_bytes=250_000), 0.1),
    "book.txt": (lambda texts: "\n\n".join(texts).encode(), 1),
    "chinese-gbk.txt": (lambda texts: "\r\n".join(texts).encode("gb18030"), 1),
    "book-utf16.txt": (lambda texts: "\r\n".join(texts).encode("utf-16"), 0.5),
    "pages.warc.gz": (_warc, 0.5),
    "book.pdf": (_pdf, 0.05),
    "book.epub": (lambda texts: made_up_files.epub("Book", list(map(_html, texts))), 0.1),
    "book.docx": (lambda texts: made_up_files.docx("".join(map(made_up_files.docx_paragraph, texts))), 0.1),
    "book.ipynb": (_notebook, 0.05),
    "wiki.xml.bz2": (lambda texts: _multistream(_wiki(texts)), 0.1),
    "texts.zip": (lambda texts: made_up_files.zipped({f"{n}.txt": text for n, text in enumerate(texts)}), 1),
    "texts.tar.gz": (_tar, 1),
}


def _read(path: str) -> int:
    """Gives the bytes of text."""
    from datapipe_assets.recipe.extraction import Extraction
    from datapipe_assets.recipe.sources import Source
    from datapipe_assets.resources.extractor_model import load_extractor
    from datapipe_assets.stages.ingest import as_chunks, extract_records
    from datapipe_assets.stages.read.discover import discover
    from datapipe_assets.stages.read.parts import read_part

    source, settings, size = Source(path=path), Extraction(), 0
    for part in discover(source, "")[0].parts:
        records = read_part(part, source, respect_opt_out=True)
        for chunk in as_chunks(extract_records(records, settings, load_extractor(settings.model))):
            size += int(chunk["text"].estimated_size())
    if not size:
        sys.exit(f"{path} gave no text.")
    return size


def _cpu_seconds() -> float:
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def _measure_here(small: str, large: str) -> None:
    _read(small)
    before = _cpu_seconds()
    for _ in range(_WARM_RUNS):
        _read(small)
    between, small_peak = _cpu_seconds(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    size = _read(large)
    print(json.dumps([(between - before) / _WARM_RUNS, small_peak, _cpu_seconds() - between, size]))


def _write(folder: Path, name: str, megabytes: float) -> None:
    write, share = _FILES[name]
    language = "zh" if "chinese" in name else "en"
    (folder / f"small-{name}").write_bytes(write(_texts(1, language)))
    (folder / name).write_bytes(write(_texts(int(megabytes * share * 1e6), language)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help="part of a file's name, such as parquet")
    parser.add_argument("--megabytes", type=float, default=60, help="of text in the largest files (60)")
    args = parser.parse_args()
    print("| File | 3 kB of text: CPU | peak | Large: file | text | CPU | text a second | peak |")
    print("| --- " * 8 + "|")
    for name in _FILES:
        if args.formats and not any(word in name for word in args.formats):
            continue
        with tempfile.TemporaryDirectory() as folder:
            small, large = f"{folder}/small-{name}", f"{folder}/{name}"
            # Apart, since a process starts with the peak of the one that started it.
            _call(f"_write(formats.Path({folder!r}), {name!r}, {args.megabytes})")
            cost = _call(f"_measure_here({small!r}, {large!r})")
            small_seconds, small_peak, seconds, size = json.loads(cost.output)
            stored, text = Path(large).stat().st_size / 1e6, size / 1e6
        print(
            f"| {name} | {small_seconds * 1e3:.1f} ms | {small_peak:.0f} MB | {stored:.0f} MB | {text:.0f} MB | "
            f"{seconds:.2f} s | {text / seconds:.1f} MB | {cost.peak_megabytes:.0f} MB |",
            flush=True,
        )


def _call(call: str) -> Cost:
    return measure([sys.executable, "-c", f"from benchmarks import formats; formats.{call}"])


if __name__ == "__main__":
    main()
