"""The `datapipe` command. Each subcommand is the module of its name, imported only when it is called."""

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from datapipe_assets.errors import DatapipeError
from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.threads import SINGLE_THREADED

COMMANDS = {
    "demo": "write a small crawl and run everything on it",
    "init": "make a home with a commented recipe",
    "run": "take files, folders or URLs through to the packed dataset",
    "ui": "open the Dagster UI, with its sensors and schedule",
    "pages": "serve the report, the documents, thresholds and takedowns to a browser",
    "status": "show the funnel and the gates",
    "export": "write the kept documents, with every signal, as JSON Lines or Parquet",
    "query": "run SQL over the table `documents`, which has a row for each record",
    "tables": "list a stage's current Parquet files, for other tools to read",
    "ledger": "write every input record's fate as JSON Lines",
    "explain": "show a document's way, or the document behind a token",
    "sample": "show documents by fate, stage, language or score",
    "preview": "show what another recipe would change",
    "diff": "compare two dataset versions",
    "takedown": "remove URLs or domains, now and from future crawls",
    "mix": "print the mixture's plan",
    "ablate": "compare recipes, or propose a mixture, by training small models",
    "backfill": "make a crawl's missing, failed or outdated partitions",
    "gc": "remove outputs that nothing current refers to",
    "crawl": "fetch your own sites into WARC files",
    "extract": "write the main text of each page or document, unfiltered",
    "score": "write each row's language, quality, topic, format and toxicity",
    "train": "train a model of your own for a score, a label or languages",
}
_QUERIES = {"explain", "sample", "preview", "diff", "ledger", "export", "query", "pages"}
"""These run in one process, and so may use every core."""


def build_parser(commands: Sequence[str]) -> argparse.ArgumentParser:
    """A parser that lists every command, and knows the options of those given."""
    parser = argparse.ArgumentParser(
        prog="datapipe", description="Turn web crawls and other sources into packed training data."
    )
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in commands:
            module = import_module(f"datapipe_assets.cli.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    gc.set_threshold(20_000)  # Imports alone would set off several full collections.
    if not _QUERIES.intersection(arguments[:1]):
        os.environ.update({**SINGLE_THREADED, **os.environ})
    # A shell that starts us in the background leaves Ctrl-C ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        args = build_parser(arguments[:1]).parse_args(arguments)
        status = args.run(args) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (DatapipeError, ResourceError, OSError) as error:
        print(f"datapipe: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("datapipe: stopped. Finished work is kept.", file=sys.stderr)
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
