"""Compares two dataset versions from their own folders, so that it works for any version that is still stored."""

from collections import Counter
from typing import Any

import polars as pl

from datapipe_assets.commit.plan import Plan
from datapipe_assets.insight.dataset import Version
from datapipe_assets.insight.records import Records
from datapipe_assets.insight.shown import redacted

_LOOKED_UP, _EXAMPLES = 2_000, 5


def documents_in(version: Version) -> pl.DataFrame:
    """`id`, `split`, `tokens` and `copies` of each document."""
    tables = [each.select("id", "split", tokens="length") for each in version.all_sequences()]
    table = pl.concat([pl.DataFrame(schema={"id": pl.String, "split": pl.String, "tokens": pl.Int32}), *tables])
    return table.group_by("id").agg(pl.first("split"), pl.first("tokens"), copies=pl.len())


def remembered_documents(records: Records, version: Version) -> pl.DataFrame:
    """`documents_in`, read once: a version's folder never changes."""
    return records.remembered(version.folder, [], lambda: documents_in(version))


def diff(plan: Plan, old: Version, new: Version) -> dict[str, Any]:
    return compare(Records(plan), old, new, _LOOKED_UP)


def compare(records: Records, old: Version, new: Version, looked_up: int | None = None) -> dict[str, Any]:
    """`looked_up` limits the removed documents whose present fates are counted."""
    before, after = (remembered_documents(records, each) for each in (old, new))
    either = before.join(after, "id", "full", suffix="_new", coalesce=True)
    both = either.drop_nulls(["copies", "copies_new"])
    removed, added = (either["id"].filter(either[name].is_null()).sort() for name in ("copies_new", "copies"))
    now = {"removed": _as_now(records, removed[:looked_up]), "added": _as_now(records, added[:_EXAMPLES])}
    return {
        "versions": [_summary(old, before), _summary(new, after)],
        "added": len(added),
        "removed": len(removed),
        "in_both": both.height,
        **{f"other_{name}": int((both[name] != both[f"{name}_new"]).sum()) for name in ("tokens", "copies", "split")},
        "fates_of_removed": dict(Counter(now["removed"]["fate"]).most_common()),
        "examples": [
            {"change": side, **each}
            for side, found in now.items()
            for each in redacted(found.head(_EXAMPLES)).to_dicts()
        ],
    }


def _as_now(records: Records, ids: pl.Series) -> pl.DataFrame:
    """`id`, `url` and `fate` of those that the home holds. Of records with one id, the one that got furthest."""
    schema = dict.fromkeys(["id", "url", "fate", "stage"], pl.String)
    is_wanted, order = (
        pl.col("id").is_in(ids.implode()),
        [stage.name for stage in records.plan.pipeline.document_stages],
    )
    found = [pl.LazyFrame(schema=schema)]
    if len(ids):
        found += (
            records.journeys(each, ["id", "url"]).filter(is_wanted).select(*schema).collect().lazy()
            for each in records.batches()
        )
    furthest_first = pl.concat(found).sort(
        "id", -pl.col("stage").cast(pl.Enum(order)).to_physical().cast(pl.Int32), maintain_order=True
    )
    return furthest_first.unique("id", keep="first", maintain_order=True).drop("stage").collect()


def _summary(version: Version, documents: pl.DataFrame) -> dict[str, Any]:
    described = version.description
    return {
        "version": version.name,
        "documents": documents.height,
        "tokens": sum(shard["tokens"] for shard in described["shards"]),
        "vocabulary": described["tokenizer"]["vocab_size"],
        "crawls": described["crawls"],
        "shares": {group["group"]: group["realised_share"] for group in described["groups"]},
    }
