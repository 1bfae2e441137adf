"""How a page's main text is found."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import field_validator

from datapipe_assets.recipe.section import Section

Engine = Literal["fast", "trafilatura", "resiliparse"]


class Selectors(Section):
    """CSS selectors for one domain and its subdomains."""

    keep: tuple[str, ...] = ()
    """The text is all that these elements show. On a page where none matches, the engine decides as usual."""
    drop: tuple[str, ...] = ()
    """These elements are removed first, also from inside a kept one."""

    @field_validator("keep", "drop")
    @classmethod
    def _are_css(cls, selectors: tuple[str, ...]) -> tuple[str, ...]:
        from selectolax.lexbor import LexborHTMLParser, SelectolaxError

        for selector in selectors:
            try:
                LexborHTMLParser("").css(selector)
            except SelectolaxError:
                raise ValueError(f"{selector!r} is not a CSS selector") from None
        return selectors


class Extraction(Section):
    """Finding each page's main text."""

    engine: Engine = "fast"
    """`fast` is the learned extractor, which writes Markdown. The others write their own plain text."""
    model: str = "embedded:extractor.npz"
    """The model of the `fast` engine."""
    domains: dict[str, Selectors] = {}
    """Selectors by domain, as in `[extraction.domains."example.com"]`. The longest matching domain applies."""

    @field_validator("domains")
    @classmethod
    def _are_domains(cls, domains: dict[str, Selectors]) -> dict[str, Selectors]:
        by_name: dict[str, Selectors] = {}
        for domain, selectors in domains.items():
            name = domain.strip().lower().strip(".")
            if not name or set(name) & set("/:* "):
                raise ValueError(f"{domain!r} is not a domain: write it like 'example.com', which covers subdomains")
            name = name.encode("idna").decode()
            if name in by_name:
                raise ValueError(f"{domain!r} is given twice")
            by_name[name] = selectors
        return by_name

    def selectors_for(self, url: str) -> Selectors | None:
        if not self.domains:
            return None
        try:
            labels = (urlsplit(url).hostname or "").strip(".").encode("idna").decode().split(".")
        except ValueError:
            return None
        parents = (".".join(labels[first:]) for first in range(len(labels)))
        return next((self.domains[name] for name in parents if name in self.domains), None)


class ExtractionRecipe(Section):
    extraction: Extraction = Extraction()


class ExtractionGates(Section):
    pass
