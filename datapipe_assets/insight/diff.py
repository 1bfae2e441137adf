"""Compares two dataset versions from their own folders, so that it works for any version that is still stored."""

from typing import Any

import polars as pl

from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.summary import count_values
from datapipe_assets.insight.dataset import Version
from datapipe_assets.insight.records import Records
from datapipe_assets.insight.shown import redacted

KEY = pl.col("id").hash()
"""Stands for an id in joins, where a number is far quicker."""
_LOOKED_UP, _EXAMPLES = 2_000, 5


def documents_in(version: Version) -> pl.DataFrame:
    """`id`, `split`, `tokens` and `copies` of each document."""
    tables = [each.select("id", "split", tokens="length") for each in version.all_sequences()]
    table = pl.concat([pl.DataFrame(schema={"id": pl.String, "split": pl.String, "tokens": pl.Int32}), *tables])
    return table.group_by("id").agg(pl.first("split"), pl.first("tokens"), copies=pl.len())


def remembered_documents(records: Records, version: Version) -> pl.DataFrame:
    """`documents_in`, with a `key` in place of each id. It is read once, since a version's folder never changes."""
    return records.remembered(version.folder, [], lambda: documents_in(version).with_columns(key=KEY).drop("id"))


def diff(plan: Plan, old: Version, new: Version) -> dict[str, Any]:
    return compare(Records(plan), old, new, _LOOKED_UP)


def compare(records: Records, old: Version, new: Version, looked_up: int | None = None) -> dict[str, Any]:
    """`looked_up` limits the removed documents whose present fates are counted."""
    before, after = (remembered_documents(records, each) for each in (old, new))
    both = before.join(after, "key", suffix="_new")
    removed, added = (one.join(other, "key", "anti")["key"].sort() for one, other in ((before, after), (after, before)))
    now = {"removed": _as_now(records, removed[:looked_up]), "added": _as_now(records, added[:_EXAMPLES])}
    return {
        "versions": [_summary(old, before), _summary(new, after)],
        "added": len(added),
        "removed": len(removed),
        "in_both": both.height,
        **{f"other_{name}": int((both[name] != both[f"{name}_new"]).sum()) for name in ("tokens", "copies", "split")},
        "fates_of_removed": dict(sorted(count_values(now["removed"]["fate"]).items(), key=lambda each: -each[1])),
        "examples": [
            {"change": side, **each}
            for side, found in now.items()
            for each in redacted(found.bottom_k(_EXAMPLES, by="id").sort("id")).to_dicts()
        ],
    }


def _as_now(records: Records, keys: pl.Series) -> pl.DataFrame:
    """`id`, `url` and `fate` of those that the home holds. Of records with one id, the one that got furthest."""
    found = [pl.DataFrame(schema=dict.fromkeys(["id", "url", "fate", "stage"], pl.String))]
    if len(keys):
        for batch in records.batches():
            rows = records.journeys(batch, ["id", "url"]).filter(KEY.is_in(keys.implode()))
            found.append(rows.select(found[0].columns).collect())
    stages = pl.Enum([stage.name for stage in records.plan.pipeline.document_stages])
    furthest_last = pl.concat(found).sort(pl.col("stage").cast(stages), maintain_order=True)
    return furthest_last.unique("id", keep="last").drop("stage")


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
