"""Trains the embedded n-gram models, on encyclopedia text and on the prose of ordinary pages."""

from pathlib import Path

import polars as pl

from datapipe_assets.resources.model_file import EMBEDDED
from datapipe_assets.stages.quality.perplexity import train_perplexity
from training.data import data_folder, lines_of, read_set, read_texts, some
from training.labelled import labelled_texts
from training.pages import page_texts


def prose(data: Path, language: str) -> pl.Series:
    pages = page_texts(data, language)
    pages = pages.filter(~pages.is_in(labelled_texts(data).filter(grade=0)["text"].implode()))
    lines = lines_of(pages, 80 if language == "en" else 30)
    parts = [
        lines.filter(lines.str.contains(r"[.!?。！？]\W?$")),
        lines_of(read_texts(data, f"wiki_{language}"), 20),
        some(lines_of(read_texts(data, f"books_{language}"), 40), 20_000 if language == "en" else 1000),
    ]
    if language == "zh":
        textbook = lines_of(read_texts(data, "textbook_zh"))
        comments = read_set(data, "labelled/toxicity_zh").filter(split="train", label=0)["text"]
        parts += [textbook.filter(textbook.str.contains("[，。]")), read_texts(data, "web_raw_zh"), comments]
    return pl.concat(parts)


if __name__ == "__main__":
    folder = data_folder(__doc__)
    for name in ("en", "zh"):
        train_perplexity(prose(folder, name)).save(EMBEDDED / f"perplexity_{name}.npz")
