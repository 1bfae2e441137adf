import argparse
from typing import get_args

from datapipe_assets.cli.options import add_new_home, add_recipe, add_workers, open_corpus, positive
from datapipe_assets.recipe.kinds import Kind


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="a file, folder, URL or CC-MAIN-YYYY-WW")
    add_recipe(parser)
    add_workers(parser)
    parser.add_argument("--slurm", action="store_true", help="run the partitions as Slurm job arrays: see [slurm]")
    parser.add_argument("--verify", action="store_true", help="first check every stored file against its checksum")
    parser.add_argument(
        "--no-pack", action="store_true", help="stop at the finished corpus, for `export`, `query` or `mix`"
    )
    add_new_home(parser)
    group = parser.add_argument_group("what the inputs are")
    group.add_argument("--kind", type=str.lower, choices=get_args(Kind), help="picks fitting filters (web)")
    group.add_argument("--name", help="the crawl's name (that of the file or folder)")
    group.add_argument("--max-files", type=positive, metavar="N", help="read only the first N files of each")
    group.add_argument(
        "--split", action="append", dest="splits", help="of a dataset, read this split (all for training)"
    )
    for field in ("text", "id", "url"):
        group.add_argument(f"--{field}-field", metavar="NAME", help=f"the field that holds a row's {field} ({field})")


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.assets.cross_crawl_deduplicated import cross_crawl_deduplicated
    from datapipe_assets.cli.running import builder_for, finish
    from datapipe_assets.recipe.loading import find_recipe
    from datapipe_assets.recipe.sources import Source
    from datapipe_assets.runner.tasks import Goal

    options = {key: getattr(args, key) for key in Source.model_fields if getattr(args, key, None) is not None}
    sources = [Source(path=location, **options) for location in args.inputs]
    corpus = open_corpus(args)
    with builder_for(corpus, args) as builder:
        builder.take_in(sources, find_recipe(args.recipe) if args.recipe else None)
        outcome = builder.build(Goal(cross_crawl_deduplicated.name if args.no_pack else None), args.verify)
    finish(corpus, outcome)
