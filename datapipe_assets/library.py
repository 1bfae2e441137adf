"""The functions that `datapipe_assets` offers to notebooks and scripts. Only `run` creates a file."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import polars as pl

from datapipe_assets.errors import DatapipeError
from datapipe_assets.home import ensure_home, home_folder, open_home
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.loading import find_recipe, load_recipe
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.recipe.sources import Source
from datapipe_assets.threads import usable_cores

if TYPE_CHECKING:
    from datasketch import MinHash

    from datapipe_assets.insight.status import Status

Location = str | os.PathLike[str]


def extract(html: str | bytes, url: str = "", *, recipe: Location | None = None) -> str:
    """A page's main text as Markdown, not filtered and not redacted. Empty if it has none."""
    from datapipe_assets.resources.extractor_model import load_extractor
    from datapipe_assets.stages.extract.pages import Page, extract_pages
    from datapipe_assets.stages.read.html import as_utf8_html

    settings = _recipe(recipe).extraction
    page = Page(url, html.encode(errors="replace") if isinstance(html, str) else as_utf8_html(html))
    (found,) = extract_pages([page], settings, load_extractor(settings.model))
    return found.text or ""


def score(frame: pl.DataFrame, *, recipe: Location | None = None) -> pl.DataFrame:
    """The frame with the columns of `datapipe score`: language, quality, perplexity, toxicity and the rest."""
    from datapipe_assets.insight.scoring import Scoring

    return frame.with_columns(Scoring(_recipe(recipe)).score(_texts(frame)))


def redact(frame: pl.DataFrame, *, kind: Kind = "web", recipe: Location | None = None) -> pl.DataFrame:
    """The frame with personal details and secrets in `text` replaced by placeholders such as `[EMAIL]`."""
    from datapipe_assets.stages.scrub.scrubber import scrub

    rows = _texts(frame).to_frame().with_columns(language=pl.lit(""))
    return frame.with_columns(scrub(rows, _recipe(recipe).pii, {}, [], None, kind)["text"])


def deduplicate(frame: pl.DataFrame, *, recipe: Location | None = None) -> pl.DataFrame:
    """The survivors of exact and near duplicates, in their order. The longest copy survives, and then the first."""
    from datapipe_assets.stages.dedup.in_memory import survivors

    return frame.filter(survivors(_texts(frame), _recipe(recipe).dedup))


def minhashes(frame: pl.DataFrame) -> list[MinHash]:
    """Each text's signature as datasketch's object, for `jaccard` or a `MinHashLSH`."""
    from datasketch import MinHash

    from datapipe_assets.stages.dedup.signatures import minhashes_of
    from datapipe_assets.stages.dedup.sketches import SCHEME, permutations

    return [MinHash(hashvalues=row, permutations=permutations(), scheme=SCHEME) for row in minhashes_of(_texts(frame))]


def documents(home: Location | None = None, *, resources: Mapping[str, Any] | None = None) -> pl.LazyFrame:
    """A row for each record as the home stands now: its fate, every signal, and the final text of those kept."""
    from datapipe_assets.corpus import Corpus
    from datapipe_assets.insight.documents import scan_documents

    return scan_documents(Corpus(open_home(home_folder(home)), resources).view())


def run(
    *inputs: Location,
    recipe: Location | None = None,
    home: Location | None = None,
    resources: Mapping[str, Any] | None = None,
    workers: int | None = None,
    pack: bool = True,
    shards: int | None = None,
    buckets: int | None = None,
    **source: Any,
) -> Status:
    """What `datapipe run` does. Further keywords, such as `kind`, are those of a recipe's `[[sources]]`.

    Returns what `datapipe status --json` prints. Raises DatapipeError if a crawl is held, once the rest is built.
    """
    from datapipe_assets.assets.cross_crawl_deduplicated import cross_crawl_deduplicated
    from datapipe_assets.corpus import STORE_KEY, Corpus
    from datapipe_assets.insight.status import status_of
    from datapipe_assets.runner.build import Builder
    from datapipe_assets.runner.lease import exclusive
    from datapipe_assets.runner.pool import worker_pool
    from datapipe_assets.runner.slurm import SlurmLauncher
    from datapipe_assets.runner.tasks import Goal

    def say(message: str) -> None:
        print(message, file=sys.stderr)

    sources = [Source(path=os.fspath(location), **source) for location in inputs]
    recipe_file = find_recipe(os.fspath(recipe)) if recipe else None
    given, folder = load_recipe(recipe_file) if recipe_file else None, home_folder(home)
    # A new home remembers the store that it is given, so that commands find it too.
    store = (resources or {}).get(STORE_KEY) if not (folder / "home.json").exists() else None
    corpus = Corpus(ensure_home(folder, shards, buckets, store and store.url), resources, given)
    launcher = nullcontext(SlurmLauncher()) if corpus.recipe.slurm.enabled else worker_pool(workers or usable_cores())
    with launcher as pool, exclusive(corpus, say):
        builder = Builder(corpus, pool, say)
        builder.take_in(sources, recipe_file)
        builder.build(Goal(None if pack else cross_crawl_deduplicated.name)).raise_problems()
    status = status_of(corpus.plan())
    for notice in status.notices:
        say(notice)
    return status


def _recipe(given: Location | None) -> Recipe:
    return load_recipe(find_recipe(os.fspath(given))) if given else Recipe()


def _texts(frame: pl.DataFrame) -> pl.Series:
    if not isinstance(frame, pl.DataFrame) or frame.schema.get("text") not in (pl.String, pl.Null):
        raise DatapipeError("Give a polars DataFrame with a column `text` of strings.")
    return frame["text"].cast(pl.String)
