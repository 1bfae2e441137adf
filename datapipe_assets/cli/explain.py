from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from datapipe_assets.cli.options import add_home, add_json, open_plan

if TYPE_CHECKING:
    from datapipe_assets.insight.explain import Explanation
    from datapipe_assets.insight.signals import Signal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("name", nargs="?", metavar="URL_OR_ID")
    what.add_argument("--token", type=_token, metavar="FILE:OFFSET", help="a .bin, and a token's number in it, from 0")
    add_json(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from pydantic_core import to_json

    from datapipe_assets.cli.printing import say
    from datapipe_assets.insight.explain import MOST_RECORDS, explain, explain_token

    plan = open_plan(args)
    found = explain_token(plan, *args.token) if args.token else explain(plan, args.name)
    for explanation in found:
        if args.json:
            print(to_json(explanation).decode())
        else:
            _print(explanation)
    if len(found) == MOST_RECORDS:
        say(f"These are the first {MOST_RECORDS} records. `datapipe ledger` lists them all.")


def _print(found: Explanation) -> None:
    from datapipe_assets.cli.printing import plain, print_table

    print(plain(f"{found.url or found.id}\n  id      {found.id}\n  fate    {found.fate}, at {found.stage}"))
    print(plain(f"  from    {found.file}, offset {found.offset} (crawl {found.crawl})"))
    if found.survivor:
        print(plain(f"  copy of {found.survivor['url']} ({found.survivor['id']}, {found.survivor['fate']})"))
    if found.redactions:
        print(f"  redacted {', '.join(f'{count} {kind}' for kind, count in found.redactions.items())}")
    for each in found.tokens:
        print(f"  tokens  {each.prefix}.bin:{each.start} to {each.start + each.length - 1} (sequence {each.sequence})")
    print(plain(f"  text    {found.text}\n") if found.text else "")
    if found.edits:
        edits = [(each.stage, each.cause, each.removed[:300], each.added[:300]) for each in found.edits]
        print_table("Edits", ["stage", "cause", "removed", "put in"], edits)
    rows: list[tuple[object, ...]] = []
    for step in found.steps:
        rows.append((f"{step.stage}: {step.fate}", None, None, None, ""))
        rows += [
            (f"  {each.name}", plain(each.value), each.lowest, each.highest, _verdict(each)) for each in step.signals
        ]
    print_table("Stages", ["signal", "value", "at least", "at most", ""], rows)
    if found.duplicates:
        print_table(
            f"{found.duplicate_count:,} duplicates",
            list(found.duplicates[0]),
            [list(each.values()) for each in found.duplicates],
        )


def _verdict(signal: Signal) -> str:
    if signal.doubts:
        is_low = signal.advisory_lowest is not None and signal.value < signal.advisory_lowest
        bound = f"under {signal.advisory_lowest:,g}" if is_low else f"over {signal.advisory_highest:,g}"
        return f"doubt: {bound}"
    return "fails" if signal.fails else ""


def _token(text: str) -> tuple[str, int]:
    file, _, offset = text.rpartition(":")
    if not file or not offset.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not FILE:OFFSET")
    return file, int(offset)
