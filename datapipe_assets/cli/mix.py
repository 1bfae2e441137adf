import argparse
import json
import tempfile
from pathlib import Path

from datapipe_assets.cli.options import add_home, add_recipe, open_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="write one JSON object")
    add_recipe(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.assets.mixture import compression, mixture, survey
    from datapipe_assets.cli.printing import print_table
    from datapipe_assets.commit.work import Work
    from partitions.partition import Partition

    plan = open_plan(args)
    with tempfile.TemporaryDirectory(prefix="datapipe-") as scratch:
        work = Work(plan, mixture, Partition(), Path(scratch))
        committed = plan.manifest(mixture, Partition())
        tables = {"plan": committed.notes["plan"] if committed else survey(work)[1].rows()}
        tables["bytes_per_token"] = compression(work)
    if args.json:
        print(json.dumps(tables, indent=2, ensure_ascii=False))
        return
    for title, rows in zip(["Training tokens", "Tokenizer"], tables.values(), strict=True):
        headers = [key.replace("_", " ") for key in next(iter(rows), {})]
        print_table(title, headers, [list(row.values()) for row in rows])
