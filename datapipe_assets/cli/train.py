import argparse
import tempfile
from pathlib import Path

from datapipe_assets.errors import DatapipeError

# For each model: what its rows hold beside `text`, its file's ending, and how a recipe names it.
_MODELS = {
    "language": ("`language`, such as en", ".bin", '[language]\nmodel = "{}"'),
    "quality": ("`label`: 1 for good, 0 for not", ".bin", '[quality]\nclassifier_models.LANGUAGE = "{}"'),
    "perplexity": ("nothing else", ".npz", '[quality]\nperplexity_models.LANGUAGE = "{}"'),
    "educational": ("`label`: from 0 to 5", ".npz", '[quality]\neducational_models.LANGUAGE = "{}"'),
    "spam": ("`label`: 1 for spam, 0 for not", ".npz", '[quality]\nspam_models.LANGUAGE = "{}"'),
    "topic": ("`topic`, such as health", ".bin", '[quality]\ntopic_models.LANGUAGE = "{}"'),
    "format": ("`format`, such as tutorial", ".bin", '[quality]\nformat_models.LANGUAGE = "{}"'),
    "toxicity": ("`label`: 1 for toxic, 0 for not", ".npz", '[toxicity]\nmodels.LANGUAGE = "{}"'),
}
_YES_OR_NO = ("quality", "spam", "toxicity")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    needs = (f"  {name:12} {fields}" for name, (fields, *_) in _MODELS.items())
    parser.epilog = "\n".join(["Beside `text`, each row has:", *needs, "One row in five is held out to test on."])
    parser.add_argument("model", type=str.lower, choices=_MODELS)
    parser.add_argument("files", nargs="+", metavar="FILE", help="JSON Lines, CSV or Parquet, plain or compressed")
    parser.add_argument("--against", nargs="+", metavar="FILE", help="instead of labels: these rows are 0, FILE's 1")
    parser.add_argument("--output", "-o", type=Path, metavar="PATH", help="(MODEL.bin or MODEL.npz)")
    parser.add_argument("--text-field", default="text", metavar="NAME", help="(text)")
    parser.add_argument("--label-field", metavar="NAME", help="(label; or language, topic or format)")


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.insight import examples
    from datapipe_assets.insight.trainers import TRAINERS

    _, ending, recipe = _MODELS[args.model]
    output = args.output or Path(args.model + ending)
    if args.model == "perplexity" and output.suffix != ending:
        raise DatapipeError(f"A perplexity model's name must end in {ending}, which tells it from a KenLM file.")
    if args.against and args.model not in _YES_OR_NO:
        raise DatapipeError(f"--against is for {', '.join(_YES_OR_NO)}, not {args.model}.")
    if args.against:
        rows = examples.read_two_sides(args.files, args.against, args.text_field)
    else:
        kind = "yes_or_no" if args.model in _YES_OR_NO else args.model
        rows = examples.read_examples(args.files, args.text_field, args.label_field, kind)
    training, held_out = examples.split(rows, needs_two_labels=args.model != "perplexity")

    output.parent.mkdir(parents=True, exist_ok=True)
    # Written aside, so that a failure leaves an earlier model as it was.
    with tempfile.TemporaryDirectory(dir=output.parent) as folder:
        result = TRAINERS[args.model](training, held_out, Path(folder, output.name))
        Path(folder, output.name).replace(output)
    print(f"Trained on {len(training):,} rows. On {len(held_out):,} held-out rows: {result}.")
    print(f"Wrote {output}. To use it, put this in a recipe:\n\n{recipe.format(output.absolute().as_posix())}")
