"""The accuracy of the embedded quality models, on texts that they were not trained on."""

import zlib
from pathlib import Path

import polars as pl
from sklearn.metrics import roc_auc_score

from datapipe_assets.insight.scoring import Scoring
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.stages.quality.decision import with_verdict
from datapipe_assets.stages.quality.scores import QualityModels, score_quality
from training import educational, spam
from training.data import data_folder, read_set, read_texts

_FOLDS = 4
_KEPT = (pl.col("fate") == "kept").mean().round(3).alias("kept")


def judge(texts: pl.Series, language: str, models: QualityModels) -> pl.DataFrame:
    """Every score, and the fate that the text would have as a web page."""
    settings, languages = Recipe().quality, pl.repeat(language, len(texts), eager=True).alias("language")
    return with_verdict(score_quality(texts, languages, settings, models).with_columns(languages), settings, "web")


def cross_validated(data: Path, language: str, models: QualityModels) -> pl.DataFrame:
    """The model-labelled texts, each judged by educational and spam models trained without its host."""
    graded = educational.usable_grades(data).filter(language=language)
    folds = pl.Series([zlib.crc32(group.encode()) % _FOLDS for group in graded["group"]])
    judged = []
    for fold in range(_FOLDS):
        seen, unseen = graded.filter(folds != fold), graded.filter(folds == fold)
        fresh = models._replace(
            educational={language: educational.train(seen)}, spam={language: spam.train(data, language, seen)}
        )
        labels = unseen.select("source", grade="educational", is_spam=pl.col("spam") == 1)
        judged.append(judge(unseen["text"], language, fresh).hstack(labels))
    return pl.concat(judged)


def report(data: Path) -> None:
    models = Scoring(Recipe()).quality
    dclm = read_set(data, "labelled/quality_en")
    scores = judge(dclm["text"], "en", models).with_columns(-pl.col("perplexity"), length=dclm["text"].str.len_chars())
    names = ["quality", "educational", "rules", "classifier", "perplexity", "length"]
    print("AUC on quality_en:", {name: round(roc_auc_score(dclm["label"], scores[name]), 3) for name in names})
    for language in ("en", "zh"):
        wiki = judge(read_texts(data, f"wiki_{language}", held_out=True), language, models)
        print(f"\n{language}: unseen Wikipedia", wiki.select(pl.len(), _KEPT, pl.median("perplexity")).to_dicts())
        rows = cross_validated(data, language, models)
        error = (pl.col("educational") - pl.col("grade")).abs()
        fit = rows.select(r=pl.corr("educational", "grade"), error=error.mean(), within_one=(error <= 1).mean())
        print("educational value", fit.to_dicts())
        print("spam AUC", round(roc_auc_score(rows["is_spam"], rows["spam"]), 3))
        print(rows.group_by("is_spam", "grade").agg(pl.len(), _KEPT).sort("is_spam", "grade"))
        print("spam in web_raw", rows.filter("is_spam", source="web_raw").select(pl.len(), _KEPT).to_dicts())


if __name__ == "__main__":
    report(data_folder(__doc__))
