"""Dagster's resources. Every asset, job and sensor works through `corpus`, so an override reaches them all."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import dagster as dg
import polars as pl

from datapipe_assets.corpus import STORE_KEY, Corpus
from datapipe_assets.home import Home, ensure_home
from datapipe_assets.insight.documents import scan_documents
from datapipe_assets.steps.arguments import started


@dataclass(frozen=True)
class Documents:
    """The corpus as a table, for assets of your own."""

    corpus: Corpus

    def scan(self) -> pl.LazyFrame:
        """A row for each record as the home stands now: its fate, every signal, and the final text of those kept."""
        return scan_documents(self.corpus.view())


@dataclass(frozen=True)
class _OnFirstUse:
    """Stands for a step's Dagster resource, which Dagster itself would set up for every run and every tick."""

    _resource: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(started(self._resource), name)


def define_resources(home: Home, given: Mapping[str, Any], used: Mapping[str, Any]) -> dict[str, Any]:
    """`used` are those that the stages take unless they are given another."""
    store, originals = given.get(STORE_KEY), {**used, **given, STORE_KEY: Corpus(home, given).store}
    offered = {key: _OnFirstUse(each) if _needs_setup(each) else each for key, each in originals.items()}

    @dg.resource(required_resource_keys=set(offered))
    def corpus(context: dg.InitResourceContext) -> Corpus:
        """The home under the recipe in force. Each run and tick reads the recipe afresh."""
        if not (home.folder / "home.json").exists():
            ensure_home(home.folder, home.frozen.shards, home.frozen.buckets, store and store.url)
        found = {key: getattr(context.resources, key) for key in offered}
        return Corpus(home, {**given, **{key: each for key, each in found.items() if each is not offered[key]}})

    @dg.resource(required_resource_keys={"corpus"}, description=Documents.__doc__)
    def documents(context: dg.InitResourceContext) -> Documents:
        return Documents(context.resources.corpus)

    definitions = {
        key: dg.ResourceDefinition.hardcoded_resource(each, inspect.getdoc(type(originals[key])))
        for key, each in offered.items()
    }
    return {**definitions, "corpus": corpus, "documents": documents}


def _needs_setup(resource: Any) -> bool:
    return isinstance(resource, dg.ConfigurableResource | dg.ResourceDefinition)
