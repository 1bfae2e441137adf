from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from datapipe_assets.cli.options import add_home, add_workers, open_corpus

if TYPE_CHECKING:
    from datapipe_assets.assets.support.takedowns import Removed

_MOST_SHOWN = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="+", metavar="URL_OR_DOMAIN", help="a domain covers its subdomains")
    parser.add_argument("--dry-run", action="store_true", help="only show what would be removed")
    parser.add_argument("--remove-versions", action="store_true", help="also delete the older datasets that hold them")
    add_workers(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.assets.support.takedowns import FOLDER, load_takedown
    from datapipe_assets.cli.running import builder_for, finish
    from datapipe_assets.errors import DatapipeError
    from datapipe_assets.maintenance.purge import purge_of, versions_holding
    from datapipe_assets.maintenance.takedown import find_documents, new_takedown, request_takedown
    from datapipe_assets.runner.tasks import Goal

    corpus, takedown = open_corpus(args), new_takedown(args.targets, args.remove_versions)
    if args.dry_run:
        documents = find_documents(plan := corpus.view(), takedown.targets)
        versions = versions_holding(plan, {document.id for document in documents})
        _print(documents, "would be", [version.address for version in versions])
        print("The takedown itself also searches every other text for near copies of these.")
        return
    with builder_for(corpus, args) as builder:
        request_takedown(corpus.store, takedown)
        outcome = builder.build(Goal())
    if (purged := purge_of(corpus.plan(), takedown.name)) is None:
        raise DatapipeError(
            "\n".join(["The takedown is not finished. `datapipe run` carries it on.", *outcome.problems[:3]])
        )
    path = f"{FOLDER}/{takedown.name}"
    _print(
        load_takedown(corpus.store, path).documents,
        "are",
        [corpus.store.address(f"datasets/{name}") for name in purged.versions_holding],
    )
    if purged.versions_holding:
        print("`datapipe gc --dataset VERSION` deletes a version, and `takedown --remove-versions` all of these.")
    if purged.versions_removed:
        print(f"Deleted the dataset versions {', '.join(purged.versions_removed)}.")
    print(f"With near copies and earlier takedowns, {purged.records:,} records are now taken down.")
    print(f"Recorded, and kept out of future crawls: {corpus.store.address(path)}", flush=True)
    finish(corpus, outcome)


def _print(documents: Sequence[Removed], verb: str, versions: list[str]) -> None:
    from datapipe_assets.cli.printing import plain, print_table

    rows = list(dict.fromkeys((each.url, each.id, each.crawl, each.because) for each in documents))
    print_table(f"{len(rows):,} documents {verb} removed", ["url", "id", "crawl", "as"], rows[:_MOST_SHOWN])
    if holders := [*versions, *sorted({each.file for each in documents})]:
        print(
            "These dataset versions and inputs are not changed, and still hold them:", *map(plain, holders), sep="\n  "
        )
