import argparse
import json
import tempfile
from pathlib import Path

from datapipe_assets.cli.options import add_home, add_recipe, given_recipe, open_home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="write one JSON object")
    add_recipe(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.assets.mixture import compression, mixture, survey
    from datapipe_assets.cli.printing import print_table, say
    from datapipe_assets.commit.work import Work
    from datapipe_assets.graph.planning import plan_of
    from datapipe_assets.partitions.partition import Partition

    home = open_home(args)
    recipe = home.recipe()
    if given := given_recipe(args):
        recipe = recipe.model_copy(update={"mixture": given.mixture, "dataset": given.dataset})
        if unlike := [name for name, table in given if table != getattr(recipe, name)]:
            say(f"Planned on the corpus as it is. A run of {args.recipe} would also change: {', '.join(unlike)}.")
    plan = plan_of(home, recipe)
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
