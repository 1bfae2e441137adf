import argparse

from datapipe_assets.cli.options import add_new_home, open_home
from datapipe_assets.errors import DatapipeError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--preset", metavar="NAME", help="start from a preset, not from the defaults")
    add_new_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.home import write_whole
    from datapipe_assets.recipe.loading import PRESETS
    from datapipe_assets.recipe.reference import commented_recipe

    if args.preset not in (None, *PRESETS):
        raise DatapipeError(f"There is no preset {args.preset}. There are: {', '.join(PRESETS)}.")
    path = open_home(args).recipe_file
    if path.exists():
        raise DatapipeError(f"{path} exists already, and is left as it is.")
    write_whole(path, PRESETS[args.preset].read_text(encoding="utf-8") if args.preset else commented_recipe())
    print(f"Wrote {path}. It is in force for every command on this home.")
