"""For each model: train it on rows of `text` and `label`, save it, and say how it does on held-out rows."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.recipe.language import Language
from datapipe_assets.recipe.language_codes import language_code
from datapipe_assets.stages.language.detection import detect_languages
from datapipe_assets.stages.language.training import train_language
from datapipe_assets.stages.quality.classifier import POSITIVE, as_fasttext_input, train_classifier, train_labeller
from datapipe_assets.stages.quality.graders import educational_value, spam_probability, train_educational, train_spam
from datapipe_assets.stages.quality.perplexity import perplexity_of, train_perplexity
from datapipe_assets.stages.quality.sample import Sample
from datapipe_assets.stages.scrub.toxicity import toxicity_of, train_toxicity
from datapipe_assets.text.excerpts import excerpts


def _language(training: pl.DataFrame, held_out: pl.DataFrame, path: Path) -> str:
    size = Language().excerpt_bytes
    model = train_language(excerpts(training["text"], size), training["label"], path)
    right = detect_languages(held_out["text"], model, size)["language"] == pl.Series(
        map(language_code, held_out["label"])
    )
    return f"accuracy {right.sum() / len(right):.3f} over {len(model.labels)} languages"


def _quality(training: pl.DataFrame, held_out: pl.DataFrame, path: Path) -> str:
    model = train_classifier(training["text"], training["label"].to_numpy(), path)
    return _separation(model.probability(as_fasttext_input(held_out["text"]), POSITIVE), held_out)


def _labeller(training: pl.DataFrame, held_out: pl.DataFrame, path: Path) -> str:
    model = train_labeller(training["text"], training["label"], path)
    right = model.top(as_fasttext_input(held_out["text"]))["label"] == held_out["label"]
    return f"accuracy {right.sum() / len(right):.3f} over {len(model.labels)} labels"


def _perplexity(training: pl.DataFrame, held_out: pl.DataFrame, path: Path) -> str:
    model = train_perplexity(training["text"])
    model.save(path)
    median, high = np.quantile(perplexity_of(Sample(held_out["text"]), model), [0.5, 0.99])
    return f"median perplexity {median:,.0f}; 99% are below {high:,.0f}, so set `quality.max_perplexity` above that"


def _educational(training: pl.DataFrame, held_out: pl.DataFrame, path: Path) -> str:
    model = train_educational(training["text"], training["label"].to_numpy())
    model.save(path, "educational")
    errors = np.abs(educational_value(Sample(held_out["text"]), model) - held_out["label"].to_numpy())
    return f"accuracy {np.mean(errors <= 1):.3f} within one grade, mean error {errors.mean():.2f}"


def _spam(training: pl.DataFrame, held_out: pl.DataFrame, path: Path) -> str:
    model = train_spam(training["text"], training["label"].to_numpy())
    model.save(path, "spam")
    return _separation(spam_probability(Sample(held_out["text"]), model), held_out)


def _toxicity(training: pl.DataFrame, held_out: pl.DataFrame, path: Path) -> str:
    model = train_toxicity(training["text"], training["label"].to_numpy())
    model.save(path, "toxicity")
    return _separation(toxicity_of(held_out["text"], model), held_out)


def _separation(scores: np.ndarray, held_out: pl.DataFrame) -> str:
    from sklearn.metrics import roc_auc_score

    labels = held_out["label"].to_numpy()
    return f"accuracy {np.mean((scores > 0.5) == labels):.3f} at 0.5, AUC {roc_auc_score(labels, scores):.3f}"


TRAINERS: dict[str, Callable[[pl.DataFrame, pl.DataFrame, Path], str]] = {
    "language": _language,
    "quality": _quality,
    "perplexity": _perplexity,
    "educational": _educational,
    "spam": _spam,
    "topic": _labeller,
    "format": _labeller,
    "toxicity": _toxicity,
}
