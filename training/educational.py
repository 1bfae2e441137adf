"""Trains the embedded models of educational value on the model-labelled grades in labels/."""

from pathlib import Path

import polars as pl

from datapipe_assets.resources.linear_model import LinearModel
from datapipe_assets.resources.model_file import EMBEDDED
from datapipe_assets.stages.quality.graders import train_educational
from training.data import data_folder, is_held_out
from training.pages import graded_texts

_PLACES = (0.0, 0.25, 0.5)


def usable_grades(data: Path) -> pl.DataFrame:
    """All but the Wikipedia articles that are kept unseen."""
    graded = graded_texts(data)
    return graded.filter(~(pl.col("source").str.starts_with("wiki") & is_held_out(graded["group"])))


def train(graded: pl.DataFrame) -> LinearModel:
    """Each text is shown three times, rotated, so that the model sees more of it than one excerpt."""
    text, length = pl.col("text"), pl.col("text").str.len_chars()
    cuts = [(length * place * 0.37).cast(pl.Int64) for place in _PLACES]
    rotated = pl.concat(graded.select("educational", text.str.slice(cut) + "\n" + text.str.head(cut)) for cut in cuts)
    return train_educational(rotated["text"], rotated["educational"].to_numpy())


if __name__ == "__main__":
    for (name,), rows in usable_grades(data_folder(__doc__)).group_by("language"):
        train(rows).save(EMBEDDED / f"educational_{name}.npz", "educational")
