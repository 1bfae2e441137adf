"""The gates on a crawl's clusters, and the samples and counts that they judge."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.rule_filtered import rule_filtered
from datapipe_assets.assets.support.cluster_tables import CLUSTER_SIZES, signature_tables
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.gates import Gate, invariant, rate_gate
from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.tally import Tally, count_of
from datapipe_assets.commit.work import Work
from datapipe_assets.stages.dedup.addresses import addresses_of, row_of, within
from datapipe_assets.stages.dedup.audit import true_jaccard, with_duplicate_left
from datapipe_assets.stages.dedup.clusters import METHODS, clusters_at_fault, survivors_of
from datapipe_assets.stages.dedup.signatures import shingles_of

_PAIRS, _PROBES, _LARGEST, _MARGIN = 60, 100, 10, 0.15


def _share_gate(
    name: str, what: str, part: tuple[str, str | None], whole: tuple[str, str], **options: str | int
) -> Gate:
    def rates(tally: Tally) -> dict[str, tuple[float, float]]:
        return {what: (count_of(tally, *part), count_of(tally, *whole))}

    return rate_gate(name, f"Bounds {what}.", rates=rates, causes="duplicates", **options)  # type: ignore[arg-type]


ONE_SURVIVOR = invariant(
    "one_survivor",
    "Each cluster has exactly one survivor.",
    lambda tally: count_of(tally, "clusters", "at_fault"),
    "clusters have no survivor, or several. This is a fault in datapipe: please report it.",
)
_SEE_LARGEST = "See `largest_clusters` in the metadata: a crawler trap, or the same files twice, can cause this."
CLUSTER_GATES = [
    ONE_SURVIVOR,
    _share_gate(
        "duplicate_rate",
        "the share of duplicates",
        ("duplicates", None),
        ("documents", "in"),
        bound="max_duplicate_share",
        advice=_SEE_LARGEST,
    ),
    _share_gate(
        "largest_cluster",
        "the largest cluster's share",
        ("clusters", "largest"),
        ("documents", "in"),
        bound="max_cluster_share",
        advice=_SEE_LARGEST,
    ),
    _share_gate(
        "merged_pairs",
        "the share of sampled matches that are unlike each other",
        ("audit", "false_merges"),
        ("audit", "pairs"),
        bound="max_false_merges",
        advice="Their true Jaccard similarity is far below `dedup.minhash.threshold`.",
        min_count=20,
    ),
    _share_gate(
        "duplicates_left",
        "the share of sampled survivors that still have a duplicate",
        ("audit", "duplicates_left"),
        ("audit", "survivors"),
        bound="max_duplicates_left",
        advice="More or smaller `dedup.minhash.bands` find more candidates.",
        min_count=_PROBES,
    ),
]


def describe_clusters(work: Work, members: np.ndarray) -> Tally:
    survivors = survivors_of(members)
    largest = survivors[np.argsort(-survivors["size"].astype(np.int64), kind="stable")[:_LARGEST]]
    rows = [{"survivor": each["survivor_id"].decode(), "size": int(each["size"])} for each in largest]
    work.note("largest_clusters", rows)
    methods = np.bincount(members["method"], minlength=len(METHODS)).tolist()
    biggest = int(survivors["size"].max(initial=0))
    return {
        "rows": {"members": len(members)},
        "duplicates": {method: count for method, count in zip(METHODS[1:], methods[1:], strict=True) if count},
        "clusters": {"count": len(survivors), "largest": biggest, "at_fault": clusters_at_fault(members)},
        **CLUSTER_SIZES.tally(pl.DataFrame({"cluster_size": survivors["size"]})),
    }


def audit(work: Work, members: np.ndarray, chunks: dict[int, Chunk]) -> Tally:
    """Samples follow the content's hash, so that they do not depend on the shards."""
    settings = work.recipe.dedup
    if not (settings.enabled and settings.minhash.enabled):
        return {}
    matches = members[members["method"] == METHODS.index("minhash")]
    matches = matches[np.argsort(matches["survivor_exact"], kind="stable")[:_PAIRS]]
    false_merges = 0
    if len(matches):
        documents = np.unique(np.concatenate([matches["document"], matches["survivor"]]))
        shingles = shingles_of(
            _rows_at(documents, chunks, {extracted: ["text"], rule_filtered: ["removed_lines"]}), work.kind
        )
        pairs = zip(*(np.searchsorted(documents, matches[side]) for side in ("document", "survivor")), strict=True)
        false_merges = sum(true_jaccard(shingles, *pair) < settings.minhash.threshold - _MARGIN for pair in pairs)

    duplicates = members["document"][members["method"] != 0]

    def survivors() -> Iterator[pl.DataFrame]:
        for address, table in signature_tables(chunks, ["minhash"]):
            own = addresses_of(address, table["row"].to_numpy())
            yield table.filter(~np.isin(own, duplicates[within(duplicates, address)]))

    probes = None
    for table in survivors():
        probes = (table if probes is None else pl.concat([probes, table])).bottom_k(_PROBES, by="id").rechunk()
    similarity = min(settings.minhash.threshold + _MARGIN / 3, 1)
    left = 0 if probes is None else with_duplicate_left(probes, survivors(), similarity)
    counts = {"pairs": len(matches), "false_merges": int(false_merges), "duplicates_left": left}
    return {"audit": {**counts, "survivors": 0 if probes is None else len(probes)}}


def _rows_at(documents: np.ndarray, chunks: dict[int, Chunk], columns: dict[Stage, Sequence[str]]) -> pl.DataFrame:
    wanted = ((chunks[address], row_of(documents[within(documents, address)])) for address in sorted(chunks))
    return pl.concat(
        chunk.rows(columns).filter(pl.col("row").is_in(rows.tolist())) for chunk, rows in wanted if len(rows)
    )
