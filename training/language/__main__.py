"""Trains the embedded language model."""

from collections import Counter

import numpy as np
import polars as pl

from datapipe_assets.resources.language_weights import LanguageWeights
from datapipe_assets.resources.model_file import EMBEDDED
from datapipe_assets.stages.language.shares import language_shares
from datapipe_assets.text.utf8 import as_utf8
from training.data import data_folder
from training.language.examples import Examples
from training.language.fit import fit
from training.language.languages import NOT_A_LANGUAGE, group_numbers, letter_table, log_priors
from training.language.sources import training_lines

_LEAST_USES = 300
"""A script is learnt if one of its letters is used this often."""
_BLOCK = 40
"""So many lines in a row go into the same half, so that most texts lie in one half."""


def train(lines: pl.DataFrame, epochs: int) -> LanguageWeights:
    uses = Counter("".join(lines["text"]))
    letters = letter_table({character for character, count in uses.items() if count >= _LEAST_USES})
    examples = Examples(lines)
    labels = examples.labels
    fitted = fit(examples.epoch, labels, letters, epochs)
    return LanguageWeights(np.array(labels), letters, *fitted, log_priors(labels), group_numbers(labels))


def without_strays(lines: pl.DataFrame) -> pl.DataFrame:
    """Web text holds lines of commoner languages: English everywhere, Spanish among the Guarani.

    A rough model from each half of the lines finds them in the other half. Close neighbours are left alone.
    """
    in_first = np.arange(len(lines)) // _BLOCK % 2 == 0
    kept = []
    for is_judged in (in_first, ~in_first):
        model, judged = train(lines.filter(~is_judged), epochs=2), lines.filter(is_judged)
        found = language_shares(as_utf8(judged["text"]), model).labels[:, 0]
        given = judged["label"].cast(pl.Enum(model.labels.tolist())).to_physical().to_numpy()
        is_stray = (model.log_priors[found] > model.log_priors[given]) & (model.groups[found] != model.groups[given])
        kept.append(judged.filter(~pl.Series(is_stray) | (judged["label"] == NOT_A_LANGUAGE)))
    return pl.concat(kept)


if __name__ == "__main__":
    train(without_strays(training_lines(data_folder(__doc__))), epochs=12).save(EMBEDDED / "language.bin")
