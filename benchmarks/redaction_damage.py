"""What redaction changes in code: the Python files of installed libraries, and the code blocks of HTML manuals."""

import argparse
import ast
import warnings
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from datapipe_assets.stages.scrub import redact
from datapipe_assets.stages.scrub.pii.redaction import find_pii


def python_files(packages: Iterable[str], every: int = 1) -> pl.DataFrame:
    """`path` and `text` of one in `every` of the installed packages' files."""
    folders = [Path(spec.origin).parent for name in packages if (spec := find_spec(name)) and spec.origin]
    paths = [path for folder in folders for path in sorted(folder.rglob("*.py"))][::every]
    return pl.DataFrame({"path": map(str, paths), "text": [path.read_text("utf-8", "replace") for path in paths]})


def changes_tree(before: str, after: str) -> bool:
    """Whether two sources differ in more than their strings and comments."""
    return _tree(before) != _tree(after)


def _tree(source: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except SyntaxError:
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            node.value = ""
    return ast.dump(tree)


def report_library(name: str) -> None:
    texts = python_files([name])["text"]
    changed = [pair for pair in zip(texts, redact(texts, "code"), strict=True) if pair[0] != pair[1]]
    damaged = sum(changes_tree(*pair) for pair in changed)
    print(f"{name}: {len(texts)} files, {len(changed)} redacted, {damaged} with another tree")


def code_blocks(folder: Path) -> pl.Series:
    """Each distinct `<pre>` of the pages, fenced as extraction writes it."""
    from selectolax.lexbor import LexborHTMLParser

    pages = (LexborHTMLParser(path.read_bytes()) for path in sorted(folder.rglob("*.html")))
    blocks = pl.Series([f"````\n{block.text()}\n````" for page in pages for block in page.css("pre")], dtype=pl.String)
    return blocks.unique(maintain_order=True)


def report_manual(folder: Path) -> None:
    blocks = code_blocks(folder)
    found = find_pii(blocks)
    print(f"{folder}: {len(found)} of {len(blocks)} code blocks change")
    for value in sorted({blocks[row][start:end][:60] for row, spans in found.items() for start, end, _ in spans}):
        print(f"  {value!r}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manuals", nargs="*", type=Path, help="folders of HTML pages")
    parser.add_argument("--libraries", nargs="*", default=["numpy", "scipy", "sklearn"])
    arguments = parser.parse_args()
    for library in arguments.libraries:
        report_library(library)
    for manual in arguments.manuals:
        report_manual(manual)
