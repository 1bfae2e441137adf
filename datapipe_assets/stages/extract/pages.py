"""Turns a stream of pages into their main texts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from datapipe_assets.recipe.extraction import Extraction as Settings
from datapipe_assets.stages.extract import parsers
from datapipe_assets.stages.extract.clean import clean_text
from datapipe_assets.stages.extract.fates import KEPT, MAX_BYTES, NO_TEXT, TOO_LARGE, Refused
from datapipe_assets.stages.extract.isolation import isolated
from resources.extractor_model import Extractor


class Page(NamedTuple):
    url: str
    html: bytes
    """UTF-8, whatever the page declares. Invalid bytes are dropped."""


class Extraction(NamedTuple):
    text: str | None
    engine: str
    fate: str


def extract_pages(pages: Iterable[Page], settings: Settings, model: Extractor) -> Iterator[Extraction]:
    engine = "resiliparse" if settings.engine == "resiliparse" else "trafilatura"
    parser = parsers.resiliparse_text if engine == "resiliparse" else parsers.trafilatura_text
    for page in pages:
        result = Refused(TOO_LARGE) if len(page.html) > MAX_BYTES else isolated(parser, [(page.html,)])[0]
        if isinstance(result, Refused):
            yield Extraction(None, engine, result.fate)
        else:
            text = clean_text(result)
            yield Extraction(text or None, engine, KEPT if text else NO_TEXT)
