import argparse

from datapipe_assets.cli.options import add_home, add_recipe, open_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recipe(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.cli.printing import print_json_lines
    from datapipe_assets.insight.dataset import dataset_documents

    for documents in dataset_documents(open_plan(args)):
        print_json_lines(documents)
