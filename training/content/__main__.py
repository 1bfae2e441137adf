"""Trains the embedded content models: python -m training.content DATA_FOLDER"""

from datapipe_assets.resources.model_file import EMBEDDED
from training.content.bilingual import train_bilingual
from training.content.examples import bilingual_examples
from training.content.multilingual import train_multilingual
from training.data import data_folder

if __name__ == "__main__":
    folder = data_folder(__doc__)
    examples = bilingual_examples(folder)
    train_bilingual(folder, examples).save(EMBEDDED / "content.npz")
    train_multilingual(folder, examples).save(EMBEDDED / "content_multilingual.npz")
