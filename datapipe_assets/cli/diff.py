import argparse
import json

from datapipe_assets.cli.options import add_home, add_json, open_plan
from datapipe_assets.errors import DatapipeError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", nargs="?", metavar="OLD", help="a version, or its folder (the one before the newest)")
    parser.add_argument("new", nargs="?", metavar="NEW", help="(the newest)")
    add_json(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.cli.printing import print_table
    from datapipe_assets.insight.dataset import named_version, stored_versions
    from datapipe_assets.insight.diff import diff

    plan = open_plan(args)
    versions = stored_versions(plan)
    if len(versions) < 2 and not args.old:
        raise DatapipeError(f"There is nothing to compare: the home holds {len(versions)} dataset versions.")
    old = named_version(versions, args.old) if args.old else versions[-2]
    found = diff(plan, old, named_version(versions, args.new) if args.new else versions[-1])
    if args.json:
        print(json.dumps(found, indent=2, ensure_ascii=False))
        return
    before, after = found["versions"]
    rows = [(key, before[key], after[key]) for key in ("documents", "tokens", "vocabulary")]
    rows += [
        (f"share of {key}", before["shares"].get(key), after["shares"].get(key))
        for key in before["shares"] | after["shares"]
    ]
    print_table("Versions", ["", before["version"], after["version"]], rows)
    changes = [("added", found["added"]), ("removed", found["removed"]), ("in both", found["in_both"])]
    changes += [(f"  with other {name}", found[f"other_{name}"]) for name in ("tokens", "copies", "split")]
    print_table("Documents", ["", "documents"], changes)
    if found["fates_of_removed"]:
        print_table(
            "The present fates of removed documents (of up to 2,000)",
            ["fate", "documents"],
            found["fates_of_removed"].items(),
        )
    if found["examples"]:
        print_table(
            "Examples", ["change", "id", "url", "present fate"], [list(each.values()) for each in found["examples"]]
        )
