import argparse
import sys
from collections import Counter

from datapipe_assets.cli.options import add_home, open_corpus
from datapipe_assets.errors import DatapipeError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dataset", action="append", default=[], metavar="VERSION", help="remove this dataset version too"
    )
    parser.add_argument("--yes", action="store_true", help="remove without asking")
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.cli.printing import print_table, say
    from datapipe_assets.maintenance.garbage import find_garbage, remove
    from datapipe_assets.runner.lease import exclusive

    corpus = open_corpus(args)
    with exclusive(corpus, say):
        plan = corpus.view()
        if plan.is_outdated:
            raise DatapipeError("This home was built by another release of datapipe. Use `datapipe run` first.")
        if not (garbage := find_garbage(plan, args.dataset)):
            print("Nothing to remove.")
            return
        sizes: Counter[str] = Counter()
        for path, size in garbage.items():
            sizes[_heading(path)] += size
        print_table("To be freed", ["of", "bytes"], [*sizes.most_common(), ("in all", sizes.total())])
        if args.yes or (sys.stdin.isatty() and input("Remove? [y/N] ").strip().lower() in ("y", "yes")):
            remove(plan, garbage)
            print(f"Removed {len(garbage):,} objects.")
        else:
            print("Nothing was removed. Pass --yes to remove them.")


def _heading(path: str) -> str:
    """A dataset version, a stage, or another folder of the store."""
    parts = path.split("/")
    if parts[0] in ("datasets", "reports"):
        return "/".join(parts[:3])
    return parts[2] if parts[0] in ("manifests", "receipts", "data") else parts[0]
