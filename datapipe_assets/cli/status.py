from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from datapipe_assets.cli.options import add_home, add_json, open_plan

if TYPE_CHECKING:
    from datapipe_assets.commit.plan import Plan

_MOST_REASONS = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.insight.status import status_of

    if args.json:
        print(status_of(open_plan(args)).model_dump_json(indent=2))
    else:
        print_status(open_plan(args), with_problems=True)


def print_status(plan: Plan, with_problems: bool) -> None:
    from datapipe_assets.cli.printing import plain, print_table
    from datapipe_assets.insight.status import status_of

    status = status_of(plan)
    crawls = [(crawl.name, crawl.kind, crawl.files, crawl.records, crawl.state) for crawl in status.crawls]
    print_table("Crawls", ["crawl", "kind", "files", "records", "state"], crawls)
    funnel = [
        (stage.name, stage.rows_in, stage.kept, stage.rows_in - stage.kept, _reasons(stage.reasons))
        for stage in status.stages
        if stage.rows_in
    ]
    print_table("Funnel", ["stage", "in", "kept", "dropped", "reasons"], funnel)
    if status.pending:
        waiting = ", ".join(f"{stage.waiting:,} for {stage.name}" for stage in status.stages if stage.waiting)
        print(f"Pending documents wait: {waiting}.\n")
    if edits := [(stage.name, _reasons(stage.edits)) for stage in status.stages if stage.edits]:
        print_table("Edits: lines removed and details redacted", ["stage", "by cause"], edits)
    if groups := [list(dict(group).values()) for group in status.mixture]:
        print_table("Mixture: training tokens", ["group", "at hand", "packed", "times used", "share"], groups)
    failed = sum(gate.failed for gate in status.gates)
    print(f"Gates: {sum(gate.passed for gate in status.gates)} passed, {failed} failed")
    for line in [*status.notices, *status.problems] if with_problems else status.notices:
        print(plain(line))
    if status.dataset:
        outdated = "" if status.is_current else " (from an earlier run)"
        if status.is_current and not status.documents:
            print("No document was kept, so the dataset is empty. `datapipe sample --fate REASON` shows why.")
        print(f"Dataset{outdated}: {status.dataset}")
    if status.report:
        print(f"Report: {status.report}")


def _reasons(reasons: dict[str, int]) -> str:
    named = [f"{reason} {count:,}" for reason, count in list(reasons.items())[:_MOST_REASONS]]
    rest = sum(list(reasons.values())[_MOST_REASONS:])
    return ", ".join([*named, f"others {rest:,}"] if rest else named)
