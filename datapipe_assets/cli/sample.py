import argparse
import json
import math

from datapipe_assets.cli.options import add_home, add_json, open_plan, positive

_EQUAL = {"fate": "kept, or a reason", "stage": "the stage that decided", "language": "such as en", "crawl": "its name"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, meaning in _EQUAL.items():
        parser.add_argument(f"--{name}", help=meaning)
    parser.add_argument(
        "--where", type=_equality, action="append", default=[], metavar="NAME=VALUE", help="on any stored column"
    )
    parser.add_argument(
        "--score",
        type=_bounds,
        action="append",
        default=[],
        metavar="NAME:LOW:HIGH",
        help="such as quality:0.4:0.5 or words::100",
    )
    parser.add_argument("-n", "--count", type=positive, default=10, metavar="N", help="how many (10)")
    parser.add_argument("--characters", type=positive, default=400, metavar="N", help="of each text (400)")
    parser.add_argument("--seed", type=positive, default=1, metavar="N", help="another gives other documents (1)")
    add_json(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.cli.printing import plain, say
    from datapipe_assets.insight.sample import Bounds, sample

    equal = {name: getattr(args, name) for name in _EQUAL if getattr(args, name)} | dict(args.where)
    found = sample(
        open_plan(args), equal, [Bounds(*each) for each in args.score], args.count, args.seed, args.characters
    )
    for document in found:
        if args.json:
            print(json.dumps(document, ensure_ascii=False, default=str))
            continue
        facts = (
            f"{name} {plain(value)}"
            for name, value in document.items()
            if name not in ("url", "text") and value is not None
        )
        print(f"{plain(document['url'] or document['id'])}\n  {', '.join(facts)}\n  {plain(document['text'])}\n")
    if not found:
        say("No document meets these conditions.")


def _bounds(text: str) -> tuple[str, float, float]:
    try:
        name, lowest, highest = text.split(":")
        return name, float(lowest or -math.inf), float(highest or math.inf)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME:LOW:HIGH, as in quality:0.4:0.5") from None


def _equality(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not (name and sign):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, as in script=Hant")
    return name, value
