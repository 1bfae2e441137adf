import argparse
import sys

from datapipe_assets.cli.options import add_recipe, given_recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a file, folder or URL, in any format")
    parser.add_argument("--engine", type=str.lower, choices=("fast", "trafilatura", "resiliparse"), help="(fast)")
    parser.add_argument("--text-field", default="text", metavar="NAME", help="in a table, the text's field (text)")
    add_recipe(parser)


def run(args: argparse.Namespace) -> None:
    from pydantic_core import to_json

    from datapipe_assets.recipe.recipe import Recipe
    from datapipe_assets.recipe.sources import Source
    from datapipe_assets.resources.extractor_model import load_extractor
    from datapipe_assets.stages.ingest import extract_records
    from datapipe_assets.stages.read.discover import discover
    from datapipe_assets.stages.read.formats import format_of
    from datapipe_assets.stages.read.parts import read_part

    recipe = given_recipe(args) or Recipe()
    settings = recipe.extraction.model_copy(update={"engine": args.engine or recipe.extraction.engine})
    model = load_extractor(settings.model)
    sources = [Source(path=location, text_field=args.text_field) for location in args.inputs]
    parts = [
        (each, part) for each in sources for found in discover(each, recipe.input.common_crawl) for part in found.parts
    ]
    for source, part in parts:
        records = read_part(part, source, recipe.input.respect_opt_out, recipe.input.crawled_pdfs)
        for record, engine in extract_records(records, settings, model):
            is_document = record.url == record.file and format_of(record.file) == "documents"
            if engine or record.text or (is_document and part.format != "unread"):
                line = {"url": record.url, "text": record.text or "", "id": record.id, "engine": engine}
                sys.stdout.buffer.write(to_json(line | {"fate": record.fate, "title": record.title}) + b"\n")
            if record.problem:
                place = f"{record.file}, at {record.offset}" if record.offset else record.file
                print(f"{place}: {record.fate}: {record.problem}", file=sys.stderr)
