"""The tables that clustering reads and writes, within a crawl and across crawls."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from datapipe_assets.assets.signatures import signatures
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.read_ahead import read_ahead
from datapipe_assets.commit.stage import DOCUMENT_COLUMNS, Column
from datapipe_assets.stages.dedup.addresses import row_of, within
from datapipe_assets.stages.dedup.clusters import METHODS

_FROM_SIGNATURES = {"signatures": ["exact", "minhash", "simhash", "embedding", "words"]}
CLUSTER_COLUMNS = {
    "row": DOCUMENT_COLUMNS["row"],
    "survivor": Column(pl.String, "The id of the cluster's survivor.", _FROM_SIGNATURES),
    "split_key": Column(pl.UInt64, "The survivor's exact hash, which picks the split.", {"signatures": ["exact"]}),
    "cluster_size": Column(pl.UInt32, "The copies in the cluster, the survivor included.", _FROM_SIGNATURES),
    "method": Column(pl.String, "`survivor`, or how it matched: exact, minhash, simhash, semantic.", _FROM_SIGNATURES),
}
CLUSTER_SIZES = Histogram("cluster_size", 2, 10_000, log=True)


def signature_tables(
    chunks: dict[int, Chunk], columns: Sequence[str], holding: np.ndarray | None = None
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Each chunk's address and signatures. With `holding`, only of the chunks in which one of these addresses lies."""
    filled = (address for address, chunk in chunks.items() if chunk.documents)
    wanted = (address for address in filled if holding is None or len(holding[within(holding, address)]))
    return read_ahead(lambda address: (address, chunks[address].table(signatures, ["row", "id", *columns])), wanted)


def member_table(members: np.ndarray, documents: np.ndarray, address: int) -> pl.DataFrame:
    """One chunk's members. `documents` is their address column, in one piece so that it can be searched."""
    own = members[within(documents, address)]
    return pl.DataFrame(
        {
            "row": row_of(own["document"]),
            "survivor": pl.Series(own["survivor_id"].tolist(), dtype=pl.Binary).cast(pl.String),
            "split_key": own["survivor_exact"],
            "cluster_size": own["size"],
            "method": pl.Series(METHODS).gather(own["method"]),
        }
    )
