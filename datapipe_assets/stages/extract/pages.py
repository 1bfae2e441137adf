"""Turns a stream of pages into their main texts."""

from collections.abc import Iterable, Iterator
from functools import partial
from html import unescape
from typing import NamedTuple

from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.extraction import Extraction as Settings
from datapipe_assets.resources.extractor_model import Extractor
from datapipe_assets.stages.extract import parsers
from datapipe_assets.stages.extract.batch import Batch
from datapipe_assets.stages.extract.clean import clean_spaced_text, clean_text
from datapipe_assets.stages.extract.fast import engine as fast
from datapipe_assets.stages.extract.fast.blocks import read_layout
from datapipe_assets.stages.extract.fast.slim import slim
from datapipe_assets.stages.extract.fates import NO_TEXT

_BATCH_PAGES = 32
_BATCH_BYTES = 8 << 20
_MAX_FALLBACK_BYTES = 256 << 10  # On one larger page, trafilatura can take as long as `fast` does on hundreds.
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


def _extract(pages: list[Page], settings: Settings, model: Extractor) -> Iterator[Extraction]:
    batch = Batch()
    html = {number: page.html for number, page in enumerate(pages)}
    engines: dict[int, str] = {number: "whole" if page.whole else settings.engine for number, page in enumerate(pages)}
    # For every engine, because it enforces the limits before any parser runs.
    slims = batch.here(lambda page: slim(page.html, page.whole), dict(enumerate(pages)))
    titles = {number: _clean_title(page.title) for number, page in slims.items()}

    def given_to(engine: str) -> list[int]:
        return [number for number in html if engines[number] == engine and number not in batch.fates]

    rules = {
        number: rule for number in given_to(settings.engine) if (rule := settings.selectors_for(pages[number].url))
    }
    calls = {number: (html[number], rule.keep, rule.drop) for number, rule in rules.items()}
    for number, (selected, is_final) in batch.apart(parsers.with_selectors_applied, calls).items():
        html[number] = selected
        engines[number] = "selectors" if is_final else settings.engine
        slims |= batch.here(partial(slim, keep_menus=is_final), {number: selected})

    def trees(engine: str) -> dict[int, bytes]:
        return fast.parse(batch, html, {number: slims[number] for number in given_to(engine)}, engine != "fast")

    texts = batch.here(lambda tree: clean_spaced_text(fast.all_text(tree)), trees("selectors") | trees("whole"))
    for number, verdict in batch.here(lambda tree: fast.main_text(read_layout(tree), model), trees("fast")).items():
        texts[number] = clean_spaced_text(verdict.text)
        if not verdict.is_sure and len(html[number]) <= _MAX_FALLBACK_BYTES:
            engines[number] = "trafilatura"
    for engine, parser in _LIBRARIES.items():
        found = batch.apart(parser, {number: (html[number],) for number in given_to(engine)})
        texts |= batch.here(clean_text, found)

    for number, engine in engines.items():
        fate = batch.fates.get(number) or (KEPT if texts[number] else NO_TEXT)
        yield Extraction(texts[number] if fate == KEPT else None, engine, fate, titles.get(number))


def _clean_title(title: bytes) -> str | None:
    return " ".join(clean_text(unescape(title[:_MAX_TITLE_BYTES].decode(errors="ignore"))).split()) or None
