"""What reaches the dataset, beside datatrove's FineWeb recipe: python -m benchmarks.yields DATA_FOLDER

No model was trained on these hosts, nor on these pages of the manuals. For that, an extractor is trained without them.
"""

import hashlib
import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import polars as pl

import datapipe_assets
from benchmarks import rival
from datapipe_assets.demo.crawl import Page, write_warc
from datapipe_assets.fates import KEPT
from datapipe_assets.resources.extractor_model import save_extractor
from training.data import data_folder, host_of, is_held_out
from training.extractor.fit import fit_extractor, training_examples
from training.extractor.manuals import MANUALS, ManualPage, read_manual
from training.extractor.measures import HAN, shingle_match
from training.extractor.pages import SourcePage, read_pages
from training.labelled import IS_ADULT, IS_INFORMATIVE, IS_LISTING_OR_STUB, labelled_texts

Texts = Mapping[str, str]
"""What a tool keeps, by URL."""
_ROW_GROUPS = {
    "Informative texts": IS_INFORMATIVE,
    "Spam and ads": pl.col("format") == "spam_ads",
    "Listings and stubs": IS_LISTING_OR_STUB,
    "Adult pages": IS_ADULT,
}
_MANUAL_PAGES = {"Python": 500, "SciPy": 750, "SymPy": 250}
"""How many of each are read. A fifth of them is held out."""


class Measure(NamedTuple):
    name: str
    urls: list[str]
    share: Callable[[str, str], float]
    """From a page's URL and what is kept of it, which is empty if it was dropped."""
    of_kept_only: bool = False

    def of(self, texts: Texts) -> str:
        shares = [self.share(url, texts.get(url, "")) for url in self.urls if url in texts or not self.of_kept_only]
        return f"{mean(shares):.0%}" if shares else ""


def held_out_pages(data: Path) -> list[SourcePage]:
    """Those with gold text in English or Chinese."""
    pages = list({page.url: page for page in read_pages(data) if page.gold_text}.values())
    languages = datapipe_assets.score(pl.DataFrame({"text": [page.gold_text for page in pages]}))["language"]
    is_wanted = is_held_out(host_of(pl.Series([page.url for page in pages]))) & languages.is_in(["en", "zh"])
    return [pages[number] for number in is_wanted.arg_true()]


def held_out_manual_pages() -> list[ManualPage]:
    found = []
    for name, count in _MANUAL_PAGES.items():
        pages = list(read_manual(name, count))
        paths = pl.Series([f"{MANUALS[name].folder}/{each.page.url.split('/', 3)[3]}" for each in pages])
        found += [pages[number] for number in is_held_out(paths).arg_true()]
    return found


def page_measures(pages: list[SourcePage], manuals: list[ManualPage]) -> list[Measure]:
    gold, in_manuals = {page.url: page.gold_text or "" for page in pages}, {each.page.url: each for each in manuals}
    chinese = [url for url, text in gold.items() if len(re.findall(f"[{HAN}]", text)) > len(text) / 5]

    def english(page_type: str) -> list[str]:
        return [page.url for page in pages if page.page_type == page_type and page.url not in chinese]

    def recall(url: str, text: str) -> float:
        return shingle_match(text, gold[url]).recall

    def listings(url: str, text: str) -> float:
        return mean(listing in text for listing in in_manuals[url].listings)

    def formulas(url: str, text: str) -> float:
        packed = "".join(text.split())
        return mean("".join(formula.split()) in packed for formula in in_manuals[url].formulas)

    def pages_of(manual: str) -> list[str]:
        return [each.page.url for each in manuals if each.page.origin == manual]

    return [
        Measure("Text of articles", english("article"), recall),
        Measure("Text of documentation", english("documentation"), recall),
        Measure("Text of forums", english("forum"), recall),
        Measure("Text of Chinese pages", chinese, recall),
        Measure("Code blocks, unchanged", [url for url, each in in_manuals.items() if each.listings], listings),
        Measure("Formulas, as LaTeX", [url for url, each in in_manuals.items() if each.formulas], formulas),
        Measure(
            "Kept text that is main text", [*gold], lambda url, text: shingle_match(text, gold[url]).precision, True
        ),
        *(Measure(f"Pages of {name}'s manual", pages_of(name), _is_kept) for name in ("Python", "SciPy")),
    ]


def _is_kept(_url: str, text: str) -> bool:
    return bool(text)


def recipe_with_new_extractor(data: Path, folder: Path) -> Path:
    examples = [each for each in training_examples(data) if each.page.origin not in _MANUAL_PAGES]
    is_unseen = is_held_out(host_of(pl.Series([each.page.url for each in examples])))
    save_extractor(fit_extractor([examples[number] for number in (~is_unseen).arg_true()]), folder / "extractor.npz")
    (recipe := folder / "recipe.toml").write_text('extraction.model = "extractor.npz"')
    return recipe


def kept_by_datapipe(source: Path, recipe: Path) -> Texts:
    with tempfile.TemporaryDirectory() as home:
        datapipe_assets.run(source, recipe=recipe, home=home, workers=1, pack=False)
        return dict(datapipe_assets.documents(home).filter(fate=KEPT).select("url", "text").collect().rows())


def kept_by_datatrove(source: Path) -> Texts:
    """Before its deduplication. It is slow, so its output is kept under the input's checksum."""
    out = rival.FOLDER / "yields" / hashlib.sha256(source.read_bytes()).hexdigest()[:16]
    if not (table := out / "kept.parquet").exists():
        if source.suffix == ".jsonl":
            ids = rival.datatrove("filter", source, out)[1]["kept"]
            kept = pl.read_ndjson(source).filter(pl.col("id").is_in(ids))
        else:
            rival.datatrove("run", source.parent, out, rival.LID_MODEL, "trafilatura")
            kept = pl.read_ndjson(out / "text/*.jsonl.gz").with_columns(pl.col("metadata").struct.field("url"))
        out.mkdir(parents=True, exist_ok=True)
        kept.select("url", "text").write_parquet(table)
    return dict(pl.read_parquet(table).rows())


def report(data: Path, scratch: Path) -> None:
    pages, manuals = held_out_pages(data), held_out_manual_pages()
    every = pl.DataFrame([{"url": page.url, "html": page.html} for page in [*pages, *(each.page for each in manuals)]])
    crawl = write_warc(scratch / "crawl" / "pages.warc.gz", (Page(url, html) for url, html in every.iter_rows()))
    recipe = recipe_with_new_extractor(data, scratch)
    extracted = {url: datapipe_assets.extract(html, url, recipe=recipe) for url, html in every.iter_rows()}
    tools = kept_by_datatrove(crawl), kept_by_datapipe(crawl, recipe), extracted
    print(f"| What reaches the dataset | Count | datatrove | datapipe | after our extraction alone |\n{'|---' * 5}|")
    for measure in page_measures(pages, manuals):
        print(f"| {measure.name} | {len(measure.urls)} | {' | '.join(map(measure.of, tools))} |")

    rows = labelled_texts(data).filter(source="web_en", held_out=True)
    rows = rows.with_columns(id="sha256", url=pl.format("https://{}/{}", "group", "sha256"))
    (file := scratch / "rows" / "rows.jsonl").parent.mkdir()
    rows.select("id", "url", "text").write_ndjson(file)
    row_tools = kept_by_datatrove(file), kept_by_datapipe(file, recipe)
    for name, is_member in _ROW_GROUPS.items():
        measure = Measure(name, rows.filter(is_member)["url"].to_list(), _is_kept)
        print(f"| {name} | {len(measure.urls)} | {' | '.join(map(measure.of, row_tools))} | |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        report(data_folder(__doc__), Path(folder))
