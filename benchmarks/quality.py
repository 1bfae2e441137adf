"""The accuracy of the embedded quality models on held-out texts: python -m benchmarks.quality DATA_FOLDER"""

from pathlib import Path

import polars as pl
from sklearn.metrics import roc_auc_score

from datapipe_assets.insight.scoring import Scoring
from datapipe_assets.recipe.recipe import Recipe
from training.content.examples import with_targets
from training.data import data_folder, read_set, read_texts
from training.labelled import labelled_texts


def accuracy(labelled: pl.DataFrame, scores: pl.DataFrame) -> dict[str, float]:
    """Against the targets of `with_targets`. A text that is half worth keeping counts for neither side."""
    is_clear = labelled["substance"] != 0.5
    found = {
        "substance AUC": roc_auc_score(labelled["substance"].filter(is_clear), scores["substance"].filter(is_clear)),
        "spam AUC": roc_auc_score(labelled["spam"], scores["spam"]),
        "adult AUC": roc_auc_score(labelled["adult"], scores["adult"]),
        "grade r": pl.select(pl.corr(labelled["educational"], scores["educational"])).item(),
        **{label: (labelled[label] == scores[label]).mean() for label in ("topic", "format") if label in scores},
    }
    return {name: round(value, 3) for name, value in found.items()}


def report(data: Path) -> None:
    scoring, threshold = Scoring(Recipe()), Recipe().quality.threshold
    dclm = read_set(data, "labelled/quality_en")
    scores = scoring.score(dclm["text"]).with_columns(-pl.col("perplexity"), length=dclm["text"].str.len_chars())
    names = ["quality", "substance", "educational", "rules", "classifier", "perplexity", "length"]
    aucs = {name: round(roc_auc_score(dclm["label"], scores[name].fill_null(strategy="min")), 3) for name in names}
    print("AUC on DCLM's documents:", aucs)
    held_out = with_targets(labelled_texts(data).filter(held_out=True).drop_nulls("topic"))
    for language in ("en", "zh"):
        wiki = scoring.score(read_texts(data, f"wiki_{language}", held_out=True))
        kept = ((pl.col("quality") >= threshold) & (pl.col("adult") <= Recipe().quality.max_adult)).mean()
        print(f"{language}: Wikipedia", wiki.select(pl.len(), pl.median("perplexity"), kept=kept).row(0, named=True))
        labelled = held_out.filter(language=language)
        scores = scoring.score(labelled["text"])
        is_scored = scores["scored_as"] == language
        print(f"{language}: {is_scored.sum()} labelled", accuracy(labelled.filter(is_scored), scores.filter(is_scored)))


if __name__ == "__main__":
    report(data_folder(__doc__))
