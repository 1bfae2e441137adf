"""What a takedown would remove from the home as it stands."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.fates import KEPT
from datapipe_assets.insight.dataset import Version
from datapipe_assets.insight.diff import KEY, remembered_documents
from datapipe_assets.insight.records import Records
from datapipe_assets.insight.search import are_listed, shown_urls, with_whole_clusters
from datapipe_assets.text.urls import split_url

_SHOWN = 30
_SCHEMA = {"id": pl.String, "url": pl.String, "crawl": pl.String, "fate": pl.String, "is_named": pl.Boolean}


@dataclass(frozen=True)
class Removal:
    named: int
    copies: int
    """The other members of their clusters."""
    kept: int
    """Of both, those in the finished corpus."""
    tokens: int | None
    """Of those. None if they are not tokenized yet."""
    documents: list[dict]
    """The first few, with `id`, `url`, `crawl`, `fate` and `is_named`."""
    versions: dict[str, int]
    """The dataset versions that hold any, with how many."""


def foresee_removal(records: Records, targets: Sequence[str], versions: Sequence[Version]) -> Removal:
    tables = [_table(records, batch, targets) for batch in records.batches()]
    named = [each.filter("is_named")["id"] for each in tables]
    ids = with_whole_clusters(records, pl.concat([pl.Series("id", dtype=pl.String), *named])).implode()
    found = pl.concat(
        [
            pl.DataFrame(schema={**_SCHEMA, "token_count": pl.Int64}),
            *(each.filter(pl.col("id").is_in(ids)) for each in tables),
        ]
    )
    tokens = found.filter(fate=KEPT)["token_count"]
    keys = found.select(KEY).to_series().implode()
    holding = {each.name: int(remembered_documents(records, each)["key"].is_in(keys).sum()) for each in versions}
    return Removal(
        named=int(found["is_named"].sum()),
        copies=int((~found["is_named"]).sum()),
        kept=len(tokens),
        tokens=None if tokens.has_nulls() else int(tokens.sum()),
        documents=found.sort(~pl.col("is_named"), maintain_order=True).head(_SHOWN).select(*_SCHEMA).to_dicts(),
        versions=+Counter(holding),
    )


def _table(records: Records, chunks: Sequence[Chunk], targets: Sequence[str]) -> pl.DataFrame:
    urls, (shown, hosts) = records.stored(chunks, extracted, ["url"])["url"], shown_urls(records, chunks)
    # Only these few are parsed in Python.
    nearby = hosts.fill_null(urls).str.contains_any(
        [split_url(each)[0] for each in targets], ascii_case_insensitive=True
    )
    rows = (nearby | (hosts.str.len_bytes() > hosts.str.len_chars())).arg_true()
    is_named = pl.repeat(False, len(urls), eager=True).scatter(rows, are_listed(urls.gather(rows), targets))
    table = records.journeys(chunks, ["id", "token_count"]).with_columns(shown, is_named=is_named)
    return table.select(*_SCHEMA, pl.col("token_count").cast(pl.Int64)).collect()
