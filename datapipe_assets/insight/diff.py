"""Compares two dataset versions from their own folders, so that it works for any version that is still stored."""

from collections import Counter
from typing import Any

import polars as pl

from datapipe_assets.commit.plan import Plan
from datapipe_assets.insight.dataset import Version
from datapipe_assets.insight.records import Records
from datapipe_assets.insight.search import find_by_id
from datapipe_assets.insight.shown import redacted

_LOOKED_UP = 2_000


def documents_in(version: Version) -> pl.DataFrame:
    """`id`, `split`, `tokens` and `copies` of each document."""
    tables = [each.select("id", "split", tokens="length") for each in version.all_sequences()]
    table = pl.concat([pl.DataFrame(schema={"id": pl.String, "split": pl.String, "tokens": pl.Int32}), *tables])
    return table.group_by("id").agg(pl.first("split"), pl.first("tokens"), copies=pl.len())


def diff(plan: Plan, old: Version, new: Version) -> dict[str, Any]:
    before, after = documents_in(old), documents_in(new)
    both = before.join(after, "id", suffix="_new")
    removed, added = before.join(after, "id", "anti")["id"].sort(), after.join(before, "id", "anti")["id"].sort()
    records = Records(plan)
    now = {
        side: redacted(records.describe(find_by_id(records, ids.head(_LOOKED_UP).to_list()), ["id", "url"])).to_dicts()
        for side, ids in (("removed", removed), ("added", added))
    }
    return {
        "versions": [_summary(old, before), _summary(new, after)],
        "added": len(added),
        "removed": len(removed),
        "in_both": both.height,
        **{f"other_{name}": int((both[name] != both[f"{name}_new"]).sum()) for name in ("tokens", "copies", "split")},
        "fates_of_removed": dict(Counter(each["fate"] for each in now["removed"]).most_common()),
        "examples": [
            {"change": side, **{key: each[key] for key in ("id", "url", "fate")}}
            for side, found in now.items()
            for each in found[:5]
        ],
    }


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
