"""The pipeline's way to clusters, for texts that fit in memory."""

import numpy as np
import polars as pl

from datapipe_assets.recipe.dedup import Dedup
from datapipe_assets.stages.dedup.clusters import CANDIDATE, MEMBER, as_records, find_clusters, sketch_type
from datapipe_assets.stages.dedup.keys import key_records
from datapipe_assets.stages.dedup.pairs import by_key, candidate_pairs, connect, shared_keys
from datapipe_assets.stages.dedup.signatures import sign

_TEXTS_AT_ONCE = 4_000


def clusters_of(texts: pl.Series, settings: Dedup) -> np.ndarray:
    """MEMBER records, in which a document's address is its position."""
    if texts.is_empty():
        return np.empty(0, MEMBER)
    documents = texts.fill_null("").to_frame("text").with_columns(url=pl.lit(None, pl.String))
    parts = (sign(part, "web", with_sentences=False) for part in documents.iter_slices(_TEXTS_AT_ONCE))
    signed = pl.concat(part.select("exact", "minhash", "simhash", "words") for part in parts)
    signed = signed.with_columns(
        document=pl.int_range(pl.len(), dtype=pl.UInt64), id=pl.lit(""), size=1, rank=0, chunk=0
    )
    pairs = candidate_pairs([shared_keys(by_key(key_records(signed, settings)), across_crawls=False)])
    ((_, _, labelled),) = connect([pairs], [""], {("", 0): len(texts)})
    if not len(labelled):
        return np.empty(0, MEMBER)
    candidates = signed.join(pl.DataFrame(labelled), "document", maintain_order="left")
    return find_clusters(as_records(candidates, CANDIDATE), as_records(candidates, sketch_type(0)), settings)


def survivors(texts: pl.Series, settings: Dedup) -> np.ndarray:
    """Whether each text stays."""
    stays = np.ones(len(texts), np.bool_)
    if settings.enabled:
        members = clusters_of(texts, settings)
        stays[members["document"][members["method"] != 0]] = False
    return stays
