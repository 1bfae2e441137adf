"""Options that several commands share. Heavy imports wait until they are needed, which keeps `--help` quick."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from datapipe_assets.threads import usable_cores

if TYPE_CHECKING:
    from datapipe_assets.commit.plan import Plan
    from datapipe_assets.corpus import Corpus
    from datapipe_assets.home import Home
    from datapipe_assets.recipe.recipe import Recipe


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_home(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--home", metavar="DIR", help="where state is kept (DATAPIPE_HOME, else ./datapipe-home)")


def add_new_home(parser: argparse.ArgumentParser) -> None:
    add_home(parser)
    group = parser.add_argument_group("settled when a home is made")
    group.add_argument(
        "--shards", type=positive, metavar="N", help="partitions of a crawl's files (one for each core, from 2 to 32)"
    )
    group.add_argument(
        "--buckets", type=positive, metavar="N", help="partitions of pairing and packing (half the shards)"
    )
    group.add_argument("--store", metavar="URL", help="a folder or s3://BUCKET/PREFIX for all outputs (HOME/store)")


def add_recipe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--recipe", metavar="FILE", help="a TOML file, or a preset's name")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="write JSON, with every detail")


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=positive, default=usable_cores(), metavar="N", help="processes (all cores)")


def open_home(args: argparse.Namespace) -> Home:
    """The home, which is made if the command takes `add_new_home`'s options."""
    from datapipe_assets import home

    folder = home.home_folder(args.home)
    if "shards" in args:
        return home.ensure_home(folder, args.shards, args.buckets, args.store)
    return home.open_home(folder)


def given_recipe(args: argparse.Namespace) -> Recipe | None:
    from datapipe_assets.recipe.loading import find_recipe, load_recipe

    return load_recipe(find_recipe(args.recipe)) if getattr(args, "recipe", None) else None


def open_corpus(args: argparse.Namespace) -> Corpus:
    """The home under its own recipe, or under `--recipe`."""
    from datapipe_assets.corpus import Corpus

    recipe = given_recipe(args)
    return Corpus(open_home(args), recipe=recipe)


def open_plan(args: argparse.Namespace) -> Plan:
    """What the home holds. A `--recipe` is not adopted."""
    return open_corpus(args).view()
