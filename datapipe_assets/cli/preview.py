from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from datapipe_assets.cli.options import add_home, add_json, open_home, open_plan

if TYPE_CHECKING:
    from datapipe_assets.insight.preview import Change


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--recipe", required=True, metavar="NEW", help="the recipe to compare with the one in force")
    add_json(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from pydantic_core import to_json

    from datapipe_assets.cli.printing import plain, print_table
    from datapipe_assets.corpus import Corpus
    from datapipe_assets.insight.preview import preview

    found = preview(Corpus(open_home(args)).view(), open_plan(args))
    if args.json:
        print(to_json(found, indent=2).decode())
        return
    rows = [
        (
            each.key,
            *(plain("default" if value is None else value) for value in (each.old, each.new)),
            each.stage or "known only by running",
        )
        + (_counts(each) if each.stage else (None,) * 3)
        for each in found.changes
    ]
    if not rows:
        print("The recipe is the one in force. To preview a change, make it in a copy.")
    else:
        print_table(
            "Each change by itself", ["key", "old", "new", "stage", "gained", "lost", "lost from the dataset"], rows
        )
    for change in found.changes:
        for each in change.examples:
            print(
                plain(
                    f"{each['effect']} by {change.key}: {each['url'] or each['id']} "
                    f"({each['fate']} → {each['new_fate']})\n  {each['text']}\n"
                )
            )
    reruns = [
        (stage, len(names), "; ".join(names[:4]) + "; ..." * (len(names) > 4)) for stage, names in found.reruns.items()
    ]
    if reruns:
        print_table("Partitions that may run, reusing stored signals", ["stage", "partitions", "which"], reruns)


def _counts(change: Change) -> tuple[object, ...]:
    from_dataset = "not known yet" if change.lost_from_dataset is None else change.lost_from_dataset
    return change.gained + change.gained_later, change.lost + change.lost_later, from_dataset
