"""How much of the text, code and formulas of Debian's documentation packages each engine gives."""

import argparse
from statistics import mean

from datapipe_assets.recipe.extraction import Extraction
from datapipe_assets.resources.extractor_model import load_extractor
from datapipe_assets.stages.extract.pages import Page, extract_pages
from training.extractor.manuals import MANUALS, ManualPage, read_manual
from training.extractor.measures import shingle_match


def shares(pages: list[ManualPage], texts: list[str]) -> list[str]:
    """Means over pages: precision and recall of the text, listings that are unchanged, and formulas as LaTeX."""
    matches = [shingle_match(text, each.page.gold_text or "") for each, text in zip(pages, texts, strict=True)]
    listings, formulas = [], []
    for each, text in zip(pages, texts, strict=True):
        if each.listings:
            listings.append(mean(listing in text for listing in each.listings))
        if each.formulas:
            packed = "".join(text.split())
            formulas.append(mean("".join(formula.split()) in packed for formula in each.formulas))
    columns = [match.precision for match in matches], [match.recall for match in matches], listings, formulas
    return [f"{mean(column):.3f}" if column else "" for column in columns]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=200, help="of each manual")
    count = parser.parse_args().pages
    print(f"| Manual | Pages | Engine | Precision | Recall | Listings unchanged | Formulas as LaTeX |\n{'|---' * 7}|")
    for name in (name for name, manual in MANUALS.items() if not manual.is_for_training):
        pages = list(read_manual(name, count))
        for engine in ("fast", "trafilatura"):
            settings = Extraction.model_validate({"engine": engine})
            inputs = (Page(each.page.url, each.page.html) for each in pages)
            texts = [found.text or "" for found in extract_pages(inputs, settings, load_extractor(settings.model))]
            print(f"| {name} | {len(pages)} | {engine} | {' | '.join(shares(pages, texts))} |", flush=True)


if __name__ == "__main__":
    main()
