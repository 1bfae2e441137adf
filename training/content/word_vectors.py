"""Word vectors distilled from sentence encoders: each word is encoded by itself, once."""

from pathlib import Path

import numpy as np
import polars as pl

CACHE = Path(".bench/word_vectors")
"""Encoding takes most of the training's time, so a word's vector is kept."""
_BATCH_WORDS = 256


def word_vectors(words: pl.Series, encoder: str) -> np.ndarray:
    """A row for each word, from the hub model `sentence-transformers/ENCODER`."""
    path = CACHE / f"{encoder}.parquet"
    known = [pl.read_parquet(path)] if path.exists() else []
    missing = words.filter(~words.is_in(known[0]["word"].implode())) if known else words
    if len(missing := missing.unique().sort()):
        known.append(pl.DataFrame({"word": missing, "vector": _encode(missing.to_list(), encoder)}))
        path.parent.mkdir(parents=True, exist_ok=True)
        pl.concat(known).write_parquet(path)
    found = words.to_frame("word").join(pl.concat(known), "word", "left", maintain_order="left")
    return found["vector"].to_numpy()


def pieces_of_encoder(encoder: str) -> pl.Series:
    """Its tokenizer's vocabulary, which holds many common words that our texts lack."""
    from transformers import AutoTokenizer

    return pl.Series("word", sorted(AutoTokenizer.from_pretrained(f"sentence-transformers/{encoder}").get_vocab()))


def _encode(words: list[str], encoder: str) -> np.ndarray:
    import torch
    from transformers import AutoModel, AutoTokenizer

    name = f"sentence-transformers/{encoder}"
    model = AutoModel.from_pretrained(name, dtype=torch.bfloat16).eval()
    pieces = AutoTokenizer.from_pretrained(name)(words, truncation=True, max_length=12)["input_ids"]
    lengths, vectors = np.array([len(each) for each in pieces]), np.empty((len(words), model.config.hidden_size), "f4")
    for length in np.unique(lengths):  # Words of one length need no padding.
        own = np.flatnonzero(lengths == length)
        for rows in np.array_split(own, len(own) // _BATCH_WORDS + 1):
            with torch.inference_mode():
                states = model(torch.tensor([pieces[row] for row in rows])).last_hidden_state
            vectors[rows] = states.float().mean(dim=1).numpy()
    return vectors
