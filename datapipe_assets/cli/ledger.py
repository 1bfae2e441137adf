import argparse

from datapipe_assets.cli.options import add_home, open_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.assets.extracted import extracted
    from datapipe_assets.cli.printing import print_json_lines, say
    from datapipe_assets.insight.documents import ledger
    from datapipe_assets.insight.records import stopped

    plan = open_plan(args)
    for table in ledger(plan):
        print_json_lines(table)
    listed = {manifest.partition for manifest in [*plan.manifests(extracted), *stopped(plan, extracted)]}
    if unread := [each for each in plan.partitions(extracted) if each not in listed]:
        say(f"The records of {len(unread)} shards are not listed, as they are not read yet. The first is {unread[0]}.")
