"""An annotator with a model resource, and an asset of your own downstream.

datapipe run CRAWL --recipe examples/annotator.toml
DATAPIPE_HOME=$PWD/datapipe-home DAGSTER_HOME=$PWD/datapipe-home/dagster dagster dev -f examples/annotator.py
"""

from typing import Any

import dagster as dg
import polars as pl
from pydantic import PrivateAttr

import datapipe_assets
from datapipe_assets import step

SUBJECTS = {
    "nature": "bees flowers soil plants ice climate planets ocean tides moon",
    "engineering": "bridge cables steel machine press wheel tube algorithm search",
}


class SubjectClassifier(dg.ConfigurableResource):
    """Stands for any model that is slow to load. Each worker sets it up once."""

    threshold: float = 0.05
    _vectorizer: Any = PrivateAttr()

    def setup_for_execution(self, context: dg.InitResourceContext) -> None:
        from sklearn.feature_extraction.text import HashingVectorizer

        self._vectorizer = HashingVectorizer(stop_words="english", alternate_sign=False)

    def classify(self, texts: list[str]) -> list[str]:
        cosines = (self._vectorizer.transform(texts) @ self._vectorizer.transform(SUBJECTS.values()).T).toarray()
        return [list(SUBJECTS)[row.argmax()] if row.max() >= self.threshold else "other" for row in cosines]


@step(needs=["text"])
def subject(documents: pl.DataFrame, classifier: SubjectClassifier) -> pl.DataFrame:
    """Names each document's subject."""
    return pl.DataFrame({"subject": classifier.classify(documents["text"].to_list())})


@dg.asset(deps=["packed_dataset"])
def tokens_by_subject() -> dg.MaterializeResult:
    """How the dataset's tokens divide over the subjects."""
    kept = datapipe_assets.documents().filter(fate="kept")
    totals = kept.group_by("subject").agg(pl.sum("token_count")).collect()
    return dg.MaterializeResult(metadata=dict(totals.rows()))


@dg.definitions
def defs() -> dg.Definitions:
    from datapipe_assets.definitions import defs as pipeline

    return dg.Definitions.merge(pipeline, dg.Definitions(assets=[tokens_by_subject]))
