"""F1 of each engine on the labelled pages. `fast` is trained anew for each fold, without that fold's hosts."""

import argparse
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from datapipe_assets.recipe.extraction import Extraction
from datapipe_assets.resources.extractor_model import Extractor
from datapipe_assets.stages.extract.pages import Page, extract_pages
from training.extractor.fit import fit_extractor, training_examples
from training.extractor.measures import HAN, f1_of, shingle_match
from training.extractor.pages import FOLDS, SourcePage, read_pages

DEVELOPMENT_FOLDS = (0, 1)
"""Features and settings were chosen by their results on these folds alone."""
_RS_TRAFILATURA = """
import json, sys, rs_trafilatura
json.dump([rs_trafilatura.extract(html, url=url).main_content for url, html in json.load(sys.stdin)], sys.stdout)
"""


class Result(NamedTuple):
    page: SourcePage
    texts: dict[str, str]
    """By engine."""


def groups_of(page: SourcePage) -> list[str]:
    if not page.gold_text:
        return [page.collection] if page.collection == "trafilatura" and page.must_have else []
    is_chinese = len(re.findall(f"[{HAN}]", page.gold_text)) > len(page.gold_text) / 5
    is_japanese = len(re.findall("[\u3040-\u30ff]", page.gold_text)) > len(page.gold_text) / 20
    return [page.collection, f"{page.page_type} pages", *["Chinese pages"] * (is_chinese and not is_japanese)]


def extract_with_each(pages: list[SourcePage], model: Extractor, rs_python: Path | None) -> list[Result]:
    texts: dict[str, list[str | None]] = {}
    for engine in ("fast", "trafilatura", "resiliparse"):
        settings = Extraction.model_validate({"engine": engine})
        texts[engine] = [found.text for found in extract_pages((Page(p.url, p.html) for p in pages), settings, model)]
    if rs_python:
        given = json.dumps([(page.url, page.html.decode(errors="ignore")) for page in pages])
        done = subprocess.run(
            [rs_python, "-c", _RS_TRAFILATURA], input=given, capture_output=True, text=True, check=True
        )
        texts["rs-trafilatura"] = json.loads(done.stdout)
    return [
        Result(page._replace(html=b""), {engine: found[number] or "" for engine, found in texts.items()})
        for number, page in enumerate(pages)
    ]


def row_of(results: list[Result]) -> dict[str, str]:
    def f1(some: list[Result], engine: str) -> str:
        return f"{f1_of([each.page for each in some], [each.texts[engine] for each in some]):.3f}"

    row = {"Count": str(len(results))} | {engine: f1(results, engine) for engine in results[0].texts}
    unseen = [each for each in results if each.page.fold not in DEVELOPMENT_FOLDS]
    rivals = [engine for engine in results[0].texts if engine != "fast"]
    row |= {"fast, unseen folds": f1(unseen, "fast"), "Best other, unseen folds": max(f1(unseen, r) for r in rivals)}
    matches = [shingle_match(each.texts["fast"], each.page.gold_text) for each in results if each.page.gold_text]
    row["Precision"] = f"{mean(match.precision for match in matches):.3f}" if matches else ""
    row["Recall"] = f"{mean(match.recall for match in matches):.3f}" if matches else ""
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path, help="holds pages/*.parquet")
    parser.add_argument("--rs-python", type=Path, help="a Python 3.12 that has rs-trafilatura, to score that too")
    args = parser.parse_args()
    examples = training_examples(args.data_folder)
    results = defaultdict(list)
    for fold in range(FOLDS):
        model = fit_extractor(
            [each for each in examples if each.page.fold != fold or each.page.collection == "manuals"]
        )
        pages = [page for page in read_pages(args.data_folder) if page.fold == fold and groups_of(page)]
        for result in extract_with_each(pages, model, args.rs_python):
            for group in groups_of(result.page):
                results[group].append(result)

    rows = {
        group: row_of(results[group]) for group in sorted(results, key=lambda name: (name.endswith(" pages"), name))
    }
    columns = list(next(iter(rows.values())))
    print(f"| Pages | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for group, row in rows.items():
        print(f"| {group} | {' | '.join(row.values())} |")


if __name__ == "__main__":
    main()
