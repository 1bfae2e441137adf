from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from datapipe_assets.cli.options import add_home, add_recipe, open_plan
from datapipe_assets.errors import DatapipeError

if TYPE_CHECKING:
    import polars as pl


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="a .jsonl or .parquet file (standard output)")
    parser.add_argument(
        "--format", type=str.lower, choices=("jsonl", "parquet"), help="(by the file's ending, else jsonl)"
    )
    parser.add_argument("--all", action="store_true", help="dropped records too, with their fate and without text")
    add_recipe(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    import sys
    from contextlib import nullcontext

    from datapipe_assets.assets.cross_crawl_deduplicated import cross_crawl_deduplicated
    from datapipe_assets.assets.mixture import mixture
    from datapipe_assets.cli.printing import say
    from datapipe_assets.fates import KEPT
    from datapipe_assets.insight.documents import document_tables, scan_documents, schema_of
    from datapipe_assets.insight.records import Records

    ending = args.output.suffix.lower() if args.output else ""
    if not args.format and ending not in ("", ".jsonl", ".ndjson", ".json", ".parquet"):
        raise DatapipeError(f"{args.output} ends neither in .jsonl nor in .parquet. Rename it, or give --format.")
    is_parquet = args.format == "parquet" if args.format else ending == ".parquet"
    if is_parquet and not args.output and sys.stdout.isatty():
        raise DatapipeError("Parquet is not for a terminal. Give --output FILE.")
    plan = open_plan(args)
    is_mixed = bool(plan.members) and all(plan.is_committed(mixture, each) for each in plan.partitions(mixture))
    if not is_mixed and not args.all:
        plan.require(cross_crawl_deduplicated)
        say("The corpus is not mixed yet, so these are all its documents, with no number of copies.")
    with args.output.open("wb") if args.output else nullcontext(sys.stdout.buffer) as file:
        if is_parquet:
            documents = scan_documents(plan)
            (documents if args.all else documents.filter(fate=KEPT)).sink_parquet(file, row_group_size=4000)
        else:
            records = Records(plan)
            for table in document_tables(records, list(schema_of(records)), kept_only=not args.all):
                file.write(_json_lines(table))


def _json_lines(table: pl.DataFrame) -> bytes:
    """`metadata` is JSON already, and goes in as an object."""
    import polars as pl

    others = pl.struct(pl.exclude("metadata")).struct.json_encode().str.strip_suffix("}")
    return table.select((others + ',"metadata":' + pl.col("metadata") + "}\n").str.join().cast(pl.Binary)).item()
