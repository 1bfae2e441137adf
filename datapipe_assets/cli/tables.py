import argparse

from datapipe_assets.cli.options import add_home, open_plan
from datapipe_assets.errors import DatapipeError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stage", metavar="STAGE", help="such as scrubbed, which holds the final text")
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    plan = open_plan(args)
    names = [stage.name for stage in plan.pipeline.document_stages]
    if args.stage not in names:
        raise DatapipeError(f"{args.stage} is no stage with a row for each document. These are: {', '.join(names)}.")
    for manifest in plan.manifests(plan.pipeline[args.stage]):
        for table in plan.files.tables(manifest).values():
            print(plan.store.address(table.path))
