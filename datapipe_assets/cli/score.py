import argparse

from datapipe_assets.cli.options import add_recipe, given_recipe

_BATCH_ROWS = 2000
_BATCH_CHARACTERS = 4_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="JSON Lines, CSV or Parquet, plain or compressed")
    parser.add_argument("--text-field", default="text", metavar="NAME", help="the field to score (text)")
    add_recipe(parser)


def run(args: argparse.Namespace) -> None:
    import polars as pl

    from datapipe_assets.cli.printing import print_json_lines
    from datapipe_assets.insight.scoring import Scoring
    from datapipe_assets.recipe.recipe import Recipe
    from datapipe_assets.stages.read.rows import field_key, read_rows
    from datapipe_assets.text.batches import bounded_batches

    scoring = Scoring(given_recipe(args) or Recipe())
    texts = (row.fields[field_key(args.text_field)] for row in read_rows(args.file, [args.text_field]))
    for batch in bounded_batches(texts, len, _BATCH_ROWS, _BATCH_CHARACTERS):
        print_json_lines(scoring.score(pl.Series(batch, dtype=pl.String)))
