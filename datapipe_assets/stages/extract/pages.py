"""Turns a stream of pages into their main texts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.extraction import Extraction as Settings
from datapipe_assets.resources.extractor_model import Extractor
from datapipe_assets.stages.extract import parsers
from datapipe_assets.stages.extract.clean import clean_characters, clean_spaced_text, clean_text
from datapipe_assets.stages.extract.engine import all_text, main_text
from datapipe_assets.stages.extract.fates import NO_TEXT, Refused
from datapipe_assets.stages.extract.isolation import isolated
from datapipe_assets.stages.extract.markdown.markup import decoded
from datapipe_assets.stages.extract.scan.nodes import Tree
from datapipe_assets.stages.extract.scan.parser import parse

_BATCH_PAGES = 32
_BATCH_BYTES = 8 << 20
_MAX_TITLE_BYTES = 1000
_LIBRARIES = {"trafilatura": parsers.trafilatura_text, "resiliparse": parsers.resiliparse_text}


class Page(NamedTuple):
    url: str
    html: bytes
    """UTF-8, whatever the page declares. Invalid bytes are dropped."""
    whole: bool = False
    """All the visible text is wanted, as of a book's chapter: no engine or selector chooses among it."""


class Extraction(NamedTuple):
    text: str | None
    engine: str
    """`fast`, `trafilatura`, `resiliparse`; `selectors` where the recipe's `keep` matched; `whole` if so asked."""
    fate: str
    title: str | None = None


def extract_pages(pages: Iterable[Page], settings: Settings, model: Extractor) -> Iterator[Extraction]:
    """One result for each page, in order. Reads a few dozen pages ahead; no result depends on another page."""
    waiting: list[Page] = []
    size = 0
    for page in pages:
        waiting.append(page)
        size += len(page.html)
        if len(waiting) == _BATCH_PAGES or size >= _BATCH_BYTES:
            yield from _extract(waiting, settings, model)
            waiting, size = [], 0
    yield from _extract(waiting, settings, model)


def _extract(pages: list[Page], settings: Settings, model: Extractor) -> list[Extraction]:
    """Our own parser reads every page first, since it enforces the limits before any library's parser runs."""
    results: dict[int, Extraction] = {}
    for_libraries: dict[int, bytes] = {}
    for number, page in enumerate(pages):
        engine: str = "whole" if page.whole else settings.engine
        title = None
        try:
            tree = parse(page.html, is_xml=page.whole)
            title = _title_of(tree)
            if not page.whole and (rule := settings.selectors_for(page.url)):
                [selected] = isolated(parsers.with_selectors_applied, [(page.html, rule.keep, rule.drop)])
                if isinstance(selected, Refused):
                    raise selected
                tree, engine = parse(selected[0]), "selectors" if selected[1] else engine
            if engine in _LIBRARIES:
                for_libraries[number], text = tree.html, ""
            else:
                text = clean_spaced_text(main_text(tree, model) if engine == "fast" else all_text(tree))
            results[number] = _result(text, engine, title)
        except Refused as refusal:
            results[number] = _result(refusal, engine, title)

    if for_libraries:
        found = isolated(_LIBRARIES[settings.engine], [(html,) for html in for_libraries.values()])
        for number, each in zip(for_libraries, found, strict=True):
            cleaned = each if isinstance(each, Refused) else clean_text(each)
            results[number] = _result(cleaned, settings.engine, results[number].title)
    return list(results.values())


def _result(text: str | Refused, engine: str, title: str | None) -> Extraction:
    if isinstance(text, Refused):
        return Extraction(None, engine, text.fate, title)
    return Extraction(text or None, engine, KEPT if text else NO_TEXT, title)


def _title_of(tree: Tree) -> str | None:
    start, end = tree.facts["title"], tree.facts["title_end"]
    return " ".join(clean_characters(decoded(tree.html[start : min(end, start + _MAX_TITLE_BYTES)])).split()) or None
