import argparse
from typing import get_args

from datapipe_assets.cli.options import add_new_home, add_recipe, add_workers, given_recipe, open_home, positive
from datapipe_assets.recipe.kinds import Kind


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="a file, folder, URL or CC-MAIN-YYYY-WW")
    add_recipe(parser)
    add_workers(parser)
    parser.add_argument("--verify", action="store_true", help="first check every stored file against its checksum")
    parser.add_argument("--no-pack", action="store_true", help="stop before the mixture, so that `mix` can plan it")
    add_new_home(parser)
    group = parser.add_argument_group("what the inputs are")
    group.add_argument("--kind", type=str.lower, choices=get_args(Kind), help="picks fitting filters (web)")
    group.add_argument("--name", help="the crawl's name (that of the file or folder)")
    group.add_argument("--max-files", type=positive, metavar="N", help="read only the first N files of each")
    for field in ("text", "id", "url"):
        group.add_argument(f"--{field}-field", metavar="NAME", help=f"the field that holds a row's {field} ({field})")


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.automation.intake import register_all
    from datapipe_assets.automation.runner import local_runner
    from datapipe_assets.cli.printing import say
    from datapipe_assets.cli.running import finish, run_with_progress
    from datapipe_assets.graph.planning import plan_of
    from datapipe_assets.recipe.loading import find_recipe
    from datapipe_assets.recipe.sources import Source

    options = {key: getattr(args, key) for key in Source.model_fields if getattr(args, key, None) is not None}
    sources = [Source(path=location, **options) for location in args.inputs]
    recipe = given_recipe(args)
    home = open_home(args)
    with local_runner(home, args.workers, say) as runner:
        plan = plan_of(home, recipe)
        runner.load_models(plan.recipe)
        register_all(plan, [*plan.recipe.sources, *sources], say)
        if args.verify:
            say(f"{plan.verify_files():,} stored files were missing or damaged.")
        if args.recipe:
            home.adopt_recipe(find_recipe(args.recipe))
        outcome = run_with_progress(runner, until="cross_crawl_clusters" if args.no_pack else None)
    finish(home, outcome)
