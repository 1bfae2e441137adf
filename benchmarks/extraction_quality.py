"""F1 of each engine on the labelled pages. `fast` is trained anew for each fold, without that fold's hosts."""

import argparse
import re
from collections import defaultdict
from pathlib import Path

from datapipe_assets.recipe.extraction import Extraction
from datapipe_assets.stages.extract.pages import Page, extract_pages
from training.extractor.fit import fit_extractor
from training.extractor.labels import examples_from
from training.extractor.measures import HAN, f1_of
from training.extractor.pages import FOLDS, SourcePage, read_pages

ENGINES = ("fast", "trafilatura", "resiliparse")
DEVELOPMENT_FOLDS = (0, 1)
"""Features and settings were chosen by their results on these folds alone."""


def groups_of(page: SourcePage) -> list[str]:
    if not page.gold_text:
        return [page.collection] if page.collection == "trafilatura" and page.must_have else []
    is_chinese = len(re.findall(f"[{HAN}]", page.gold_text)) > len(page.gold_text) / 5
    is_japanese = len(re.findall("[\u3040-\u30ff]", page.gold_text)) > len(page.gold_text) / 20
    return [page.collection, f"{page.page_type} pages", *["Chinese pages"] * (is_chinese and not is_japanese)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path, help="holds pages/*.parquet")
    folder = parser.parse_args().data_folder
    examples = list(examples_from(read_pages(folder)))
    results = defaultdict(list)
    for fold in range(FOLDS):
        model = fit_extractor([example for example in examples if example.page.fold != fold])
        pages = [page for page in read_pages(folder) if page.fold == fold and groups_of(page)]
        inputs = [Page(page.url, page.html) for page in pages]
        by_engine = (extract_pages(inputs, Extraction.model_validate({"engine": name}), model) for name in ENGINES)
        for page, *found in zip(pages, *by_engine, strict=True):
            for group in groups_of(page):
                results[group].append((page._replace(html=b""), [each.text or "" for each in found]))

    print(f"| Pages | Count | {' | '.join(ENGINES)} | fast, unseen folds | trafilatura, unseen folds |\n{'|---' * 7}|")
    for group, rows in sorted(results.items(), key=lambda item: (item[0].endswith(" pages"), item[0])):
        unseen = [row for row in rows if row[0].fold not in DEVELOPMENT_FOLDS]
        columns = [(rows, 0), (rows, 1), (rows, 2), (unseen, 0), (unseen, 1)]
        scores = (f1_of([page for page, _ in some], [texts[engine] for _, texts in some]) for some, engine in columns)
        print(f"| {group} | {len(rows)} | {' | '.join(f'{score:.3f}' for score in scores)} |")


if __name__ == "__main__":
    main()
