"""Any number of short documents, of which three in ten are near copies of one in another file."""

from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.demo.articles import ARTICLES

ROWS_IN_A_FILE, COPIES_IN_A_FILE, WORDS = 100_000, 30_000, 60
RECIPE = """gates.enabled = false
language.enabled = false
quality = {threshold = 0, vouch_threshold = 0, max_adult = 1, max_perplexity.en = 1e9}
toxicity.threshold = 1
"""
"""The words are drawn at random, so every stage measures them but none may drop them for it."""

_VOCABULARY = pl.Series(
    [word for article in ARTICLES if article.language == "en" for word in article.text.split() if word.isalpha()]
)


def write_rows(folder: Path, documents: int, seed: int = 0) -> Path:
    """Whole files, so `documents` is rounded up. Those that exist are left as they are."""
    folder.mkdir(parents=True, exist_ok=True)
    files = -(-documents // ROWS_IN_A_FILE)

    def originals(file: int) -> np.ndarray:
        shape = (ROWS_IN_A_FILE - COPIES_IN_A_FILE, WORDS)
        return np.random.default_rng([seed, file % files]).integers(len(_VOCABULARY), size=shape)

    for file in range(files):
        if not (path := folder / f"{file:04d}.parquet").exists():
            copies = originals(file - 1)[:COPIES_IN_A_FILE]
            copies[:, -1] = (copies[:, -1] + 1) % len(_VOCABULARY)
            words = _VOCABULARY.gather(np.vstack([originals(file), copies]).ravel()).reshape((ROWS_IN_A_FILE, WORDS))
            rows = pl.DataFrame({"text": words.arr.join(" ") + "."}).with_row_index()
            rows.select("text", url=pl.format(f"https://site{{}}.example/{seed}/{file}", "index")).write_parquet(path)
    return folder
