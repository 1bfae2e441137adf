import argparse
import shlex
import sys
from pathlib import Path
from textwrap import indent

from datapipe_assets.cli.options import add_new_home, add_workers, open_corpus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_workers(parser)
    add_new_home(parser)


def run(args: argparse.Namespace) -> None:
    import polars as pl

    from datapipe_assets.cli.running import builder_for, finish
    from datapipe_assets.demo.crawl import SHOWCASE
    from datapipe_assets.insight.documents import scan_documents
    from datapipe_assets.maintenance.intake import register_demo
    from datapipe_assets.runner.tasks import Goal

    corpus = open_corpus(args)
    with builder_for(corpus, args) as builder:
        register_demo(corpus.register(), corpus.home.folder / "demo")
        outcome = builder.build(Goal())
    kept = scan_documents(corpus.view()).filter(pl.col("url").str.ends_with(SHOWCASE)).select("text").drop_nulls()
    for text in kept.collect()["text"]:
        print(f"One page as it reaches the dataset, with its formula, table and code:\n\n{indent(text, '    ')}\n")
    finish(corpus, outcome)
    program = sys.argv[0] if Path(sys.argv[0]).name == "datapipe" else "datapipe"
    print(f"To open the Dagster UI: {shlex.join([program, 'ui', '--home', str(corpus.home.folder)])}")
