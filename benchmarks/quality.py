"""The accuracy of the embedded quality models on held-out texts: python -m benchmarks.quality DATA_FOLDER"""

import tempfile
from pathlib import Path

import polars as pl
from sklearn.metrics import roc_auc_score

import datapipe_assets
from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.quality import Quality
from training.content.examples import IS_BILINGUAL, with_targets
from training.content.multilingual import web_excerpts
from training.data import data_folder, read_set, read_texts
from training.labelled import labelled_texts

_KEPT = pl.len(), pl.col("kept").mean().round(3)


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


def judged(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows as web pages, with every signal of a run with all languages, and whether it keeps each."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.jsonl")
        rows.select("text", url=pl.format("https://{}.example/", pl.row_index())).write_ndjson(file)
        datapipe_assets.run(file, recipe="multilingual", home=Path(folder, "home"), workers=1, pack=False)
        found = datapipe_assets.documents(Path(folder, "home")).collect()
    found = found.sort(pl.col("url").str.extract(r"(\d+)").cast(pl.Int64))
    return found.with_columns(kept=pl.col("fate") == KEPT)


def report_bilingual(data: Path) -> None:
    dclm = read_set(data, "labelled/quality_en")
    scores = datapipe_assets.score(dclm).with_columns(-pl.col("perplexity"), length=dclm["text"].str.len_chars())
    names = ["quality", "substance", "educational", "rules", "classifier", "perplexity", "length"]
    print("AUC on DCLM's documents:", {name: round(roc_auc_score(dclm["label"], scores[name]), 3) for name in names})
    held_out = with_targets(labelled_texts(data).filter(held_out=True).drop_nulls("topic"))
    for language in ("en", "zh"):
        wiki = datapipe_assets.score(read_texts(data, f"wiki_{language}", held_out=True).to_frame())
        kept = (pl.col("quality") >= Quality().threshold) & (pl.col("adult") <= Quality().max_adult)
        print(f"{language}: Wikipedia", wiki.select(pl.len(), pl.median("perplexity"), kept=kept.mean()).to_dicts())
        labelled = held_out.filter(language=language)
        scores = datapipe_assets.score(labelled.select("text"))
        is_scored = scores["scored_as"] == language
        print(f"{language}: {is_scored.sum()} labelled", accuracy(labelled.filter(is_scored), scores.filter(is_scored)))


def report_other_languages(data: Path) -> None:
    excerpts = web_excerpts(data, held_out=True)
    found = judged(excerpts)
    excerpts = excerpts.with_columns(found["kept"], found["quality"].fill_null(0), named=found["language"])
    print(
        "Excerpts kept, by whether they are unnatural:",
        excerpts.group_by("unnatural").agg(_KEPT).sort("unnatural").rows(),
    )
    inspected = excerpts.drop_nulls("unnatural")
    print("AUC against unnatural:", round(roc_auc_score(inspected["unnatural"], -inspected["quality"]), 3))
    ordinary = excerpts.filter(pl.col("unnatural").ne_missing(True), pl.col("language") != "yue")  # Named `zh`.
    ordinary = ordinary.with_columns(kept=pl.col("kept") & (pl.col("named") == pl.col("language")))
    by_language = ordinary.group_by("language").agg(_KEPT).sort("kept", "language")
    print(f"Kept under the right name, over {by_language.height} languages:", by_language["kept"].mean())
    print("From the lowest:", by_language.drop("len").rows())
    pages = with_targets(labelled_texts(data).filter(~IS_BILINGUAL, held_out=True))
    pages = pages.with_columns(judged(pages)["kept"], grade=(pl.col("substance") == 1) * pl.col("grade").clip(0, 2))
    print("Labelled pages kept, junk as grade 0:", pages.group_by("grade").agg(_KEPT).sort("grade").rows())


if __name__ == "__main__":
    folder = data_folder(__doc__)
    report_bilingual(folder)
    report_other_languages(folder)
