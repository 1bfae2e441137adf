"""Compares two dataset versions from their own folders, so that it works for any version that is still stored."""

import io
import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from datapipe_assets.commit.journeys import all_chunks
from datapipe_assets.commit.manifest import Manifest, folder_of, load_record
from datapipe_assets.commit.plan import FAILED, Plan
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.ledger import describe, find_by_id
from datapipe_assets.loader.index import DESCRIPTION_FILE, parse_index
from datapipe_assets.partitions.partition import Partition

_LOOKED_UP = 2_000


@dataclass(frozen=True)
class Version:
    folder: str
    """In the store: `datasets/NAME/VERSION`."""
    description: dict[str, Any]

    @property
    def name(self) -> str:
        return self.folder.removeprefix("datasets/")


def stored_versions(plan: Plan) -> list[Version]:
    """The oldest first."""
    paths = [
        path
        for path in plan.store.list(folder_of("manifests", "packed_dataset", Partition()))
        if not path.endswith(FAILED)
    ]
    manifests = sorted(
        filter(None, (load_record(plan.store, path, Manifest) for path in paths)), key=lambda each: each.finished
    )
    order = {manifest.files[DESCRIPTION_FILE].path: number for number, manifest in enumerate(manifests)}
    found = sorted(
        (path for path in plan.store.list("datasets") if path.endswith(f"/{DESCRIPTION_FILE}")),
        key=lambda path: order.get(path, -1),
    )
    return [Version(path.rpartition("/")[0], json.loads(plan.store.get(path))) for path in found]


def named_version(versions: list[Version], name: str) -> Version:
    """By its folder, `NAME/VERSION`, or the start of `VERSION`."""
    *parents, start = name.rstrip("/").split("/")
    found = [
        each
        for each in versions
        if start and each.description["version"].startswith(start) and parents[-1:] in ([], [each.description["name"]])
    ]
    if len(found) != 1:
        raise DatapipeError(
            f"{name} names no single dataset version. There are: {', '.join(each.name for each in versions) or 'none'}."
        )
    return found[0]


def documents_in(plan: Plan, version: Version) -> pl.DataFrame:
    """`id`, `split`, `tokens` and `copies` of each document."""
    tables = [pl.DataFrame(schema={"id": pl.String, "split": pl.String, "tokens": pl.Int32})]
    for shard in version.description["shards"]:
        prefix = f"{version.folder}/{shard['prefix']}"
        ids = np.load(io.BytesIO(plan.store.get(f"{prefix}.docs.npy")))["id"]
        lengths = parse_index(np.frombuffer(plan.store.get(f"{prefix}.idx"), np.uint8))[1]
        tables.append(
            pl.DataFrame({"id": pl.Series(np.array(ids)).cast(pl.String), "split": shard["split"], "tokens": lengths})
        )
    return pl.concat(tables).group_by("id").agg(pl.first("split"), pl.first("tokens"), copies=pl.len())


def diff(plan: Plan, old: Version, new: Version) -> dict[str, Any]:
    before, after = documents_in(plan, old), documents_in(plan, new)
    both = before.join(after, "id", suffix="_new")
    removed, added = before.join(after, "id", "anti")["id"].sort(), after.join(before, "id", "anti")["id"].sort()
    chunks = all_chunks(plan)
    now = {
        side: describe(find_by_id(chunks, ids.head(_LOOKED_UP).to_list()), ["id", "url"])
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
