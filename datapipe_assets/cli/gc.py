import argparse
import sys
from collections import Counter

from datapipe_assets.cli.options import add_home, open_home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dataset", action="append", default=[], metavar="VERSION", help="remove this dataset version too"
    )
    parser.add_argument("--yes", action="store_true", help="remove without asking")
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.automation.garbage import find_garbage, remove
    from datapipe_assets.automation.runner import exclusive
    from datapipe_assets.cli.printing import print_table, say
    from datapipe_assets.graph.planning import plan_of

    home = open_home(args)
    with exclusive(home, say):
        plan = plan_of(home)
        if not (garbage := find_garbage(plan, args.dataset)):
            print("Nothing to remove.")
            return
        sizes: Counter[str] = Counter()
        for path, size in garbage.items():
            area, scope, name, *_ = path.split("/")
            sizes[
                f"{area}/{scope}/{name}" if area in ("datasets", "reports") else area if area == "listings" else name
            ] += size
        print_table("To be freed", ["of", "bytes"], [*sizes.most_common(), ("in all", sizes.total())])
        if args.yes or (sys.stdin.isatty() and input("Remove? [y/N] ").strip().lower() in ("y", "yes")):
            remove(plan, garbage)
            print(f"Removed {len(garbage):,} objects.")
        else:
            print("Nothing was removed. Pass --yes to remove them.")
