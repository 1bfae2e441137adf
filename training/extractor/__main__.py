import argparse
from pathlib import Path

from datapipe_assets.resources.extractor_model import save_extractor
from datapipe_assets.resources.model_file import EMBEDDED
from training.extractor.fit import fit_extractor, training_examples

parser = argparse.ArgumentParser(prog="python -m training.extractor", description="Trains the learned extractor.")
parser.add_argument("data_folder", type=Path, help="holds pages/*.parquet")
parser.add_argument("--out", type=Path, default=EMBEDDED / "extractor.npz")
args = parser.parse_args()
save_extractor(fit_extractor(training_examples(args.data_folder)), args.out)
