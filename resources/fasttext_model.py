"""Loads, asks and trains fastText classifiers, clear of the library's traps. Does not import Dagster."""

import mmap
import re
import struct
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.model_file import ModelFile

LABEL_PREFIX = "__label__"
_MAGIC, _SUPERVISED, _CENTROIDS = 793712314, 3, 256


class FastText:
    """A trained classifier. Labels are named without their `__label__` prefix."""

    def __init__(self, path: Path) -> None:
        import fasttext

        self.path = path
        try:
            _check_whole(path)
            self._model = fasttext.load_model(str(path))
        except (OSError, ValueError, OverflowError, struct.error) as error:
            raise ResourceError(f"Model {path} is not a whole fastText classifier: {error}") from error
        self.labels: list[str] = [label.removeprefix(LABEL_PREFIX) for label in self._model.get_labels()]

    def top(self, texts: pl.Series) -> pl.DataFrame:
        """Each text's most likely `label` and its `probability`."""
        labels, probabilities = self._predict(texts, 1)
        return pl.DataFrame(
            {
                "label": [found[0].removeprefix(LABEL_PREFIX) if found else None for found in labels],
                "probability": [min(found[0], 1.0) if len(found) else 0.0 for found in probabilities],
            },
            schema={"label": pl.String, "probability": pl.Float32},
        )

    def likely(self, texts: pl.Series, least: float) -> pl.DataFrame:
        """A text's `row`, a `label` and its `probability`, for each label that reaches `least`. The likeliest lead."""
        labels, probabilities = self._predict(texts, -1, least)
        guesses = [
            (row, label.removeprefix(LABEL_PREFIX), probability)
            for row, (names, values) in enumerate(zip(labels, probabilities, strict=True))
            for label, probability in zip(names, values.tolist(), strict=True)
        ]
        return pl.DataFrame(guesses, {"row": pl.UInt32, "label": pl.String, "probability": pl.Float32}, orient="row")

    def probability(self, texts: pl.Series, label: str) -> np.ndarray:
        """Each text's probability of `label`, whether or not that label wins."""
        wanted = LABEL_PREFIX + self.require(label)
        rows = zip(*self._predict(texts, -1), strict=True)
        found = [values[names.index(wanted)] if wanted in names else 0.0 for names, values in rows]
        # fastText adds 1e-5 to every probability.
        return np.minimum(np.array(found, np.float32), 1)

    def require(self, label: str) -> str:
        """`label` without its prefix, if the model has it."""
        name = label.removeprefix(LABEL_PREFIX)
        if name not in self.labels:
            raise ResourceError(f"Model {self.path} has no label {name!r}. Its labels: {', '.join(self.labels)}.")
        return name

    def _predict(self, texts: pl.Series, count: int, least: float = 0) -> tuple[list[list[str]], list[np.ndarray]]:
        return self._model.predict(_one_line(texts).to_list(), k=count, threshold=least)


@cache
def load_fasttext(file: ModelFile) -> FastText:
    return FastText(file.path)


def train_fasttext(
    texts: pl.Series, labels: pl.Series, path: Path, *, keep_rows: int | None = None, **settings: float | str
) -> FastText:
    """Trains with fastText's own `settings` and saves to `path`. The same rows give the same bytes.

    `keep_rows` quantizes the model and prunes it to that many words and n-grams.
    """
    import fasttext

    lines = (LABEL_PREFIX + labels.cast(pl.String) + " " + _one_line(texts)).to_list()
    with tempfile.TemporaryDirectory() as folder:
        examples = Path(folder, "examples.txt")
        with examples.open("w", encoding="utf-8") as file:
            file.writelines(lines[index] + "\n" for index in np.random.default_rng(0).permutation(len(lines)))
        model = fasttext.train_supervised(str(examples), thread=1, verbose=0, **settings)
        if keep_rows and len(model.get_words()) + model.bucket > keep_rows:
            model.quantize(str(examples), cutoff=keep_rows, retrain=True, qnorm=True, thread=1)
    model.save_model(str(path))
    return FastText(path)


def _one_line(texts: pl.Series) -> pl.Series:
    # A newline or a literal </s> would end the text early, and a literal prefix would count as a label.
    return texts.fill_null("").str.replace_many(["\n", "</s>", LABEL_PREFIX], [" ", " ", " "])


def _check_whole(path: Path) -> None:
    """Walks the file's layout, because fastText never checks for the end: it hangs or loads a cut-off model."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        magic, kind, entries, pruned = struct.unpack_from("<i32xi24xi16xq", data)
        if magic != _MAGIC or kind != _SUPERVISED:
            raise ValueError("it is in another format")
        dictionary = re.compile(rb"(?:[^\0]*+\0.{9}){%d}+" % entries, re.DOTALL).match(data, 92)
        end = dictionary.end() if dictionary else len(data)
        del dictionary  # it holds the map open
        input_quantized, end = _skip_matrix(data, end + 8 * max(pruned, 0), may_be_quantized=True)
        if _skip_matrix(data, end, may_be_quantized=input_quantized)[1] > len(data):
            raise ValueError("it is cut off")


def _skip_matrix(data: mmap.mmap, start: int, may_be_quantized: bool) -> tuple[bool, int]:
    if start + 22 > len(data):
        raise ValueError("it is cut off")
    if not (data[start] and may_be_quantized):
        rows, columns = struct.unpack_from("<qq", data, start + 1)
        return False, start + 17 + 4 * rows * columns
    has_norms, rows, columns, codes = struct.unpack_from("<?qqi", data, start + 1)
    norms = rows + 16 + 4 * _CENTROIDS if has_norms else 0
    return True, start + 22 + codes + 16 + 4 * _CENTROIDS * columns + norms
