"""Trains the embedded content models: python -m training.content DATA_FOLDER"""

from datapipe_assets.resources.model_file import EMBEDDED
from training.content.bilingual import train_bilingual
from training.content.examples import training_examples
from training.data import data_folder

if __name__ == "__main__":
    folder = data_folder(__doc__)
    train_bilingual(folder, training_examples(folder)).save(EMBEDDED / "content.npz")
