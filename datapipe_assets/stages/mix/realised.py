"""Counts what a mixture came to, and holds that against its plan."""

from collections.abc import Mapping

import polars as pl

from datapipe_assets.stages.mix.shares import MixPlan

Counts = Mapping[str, Mapping[str, float]]


def count_sequences(documents: pl.DataFrame) -> dict[str, dict[str, float]]:
    """The tables `sequences:SPLIT` and `tokens:SPLIT`, by group."""
    copies = pl.col("copies").cast(pl.Int64)
    sums = {"sequences": copies.sum(), "tokens": (copies * pl.col("token_count")).sum()}
    counts: dict[str, dict[str, float]] = {}
    for row in documents.filter(copies > 0).group_by("split", "group").agg(**sums).sort("split", "group").to_dicts():
        for name in sums:
            counts.setdefault(f"{name}:{row['split']}", {})[row["group"]] = row[name]
    return counts


def realised_shares(plan: MixPlan, counts: Counts) -> list[dict[str, str | float]]:
    """The plan's rows, with the training tokens that each group does give."""
    tokens = counts.get("tokens:train", {})
    total = sum(tokens.values()) or 1
    given = ((row, tokens.get(str(row["group"]), 0)) for row in plan.rows())
    return [{**row, "tokens": count, "realised_share": round(count / total, 6)} for row, count in given]


def worst_miss(counts: Counts, bound: float) -> str | None:
    """Names the group that is furthest from its planned share, if by more than the bound and whole documents allow."""
    planned, coarseness, tokens = counts["planned"], counts["coarseness"], counts.get("tokens:train", {})
    wanted, total = sum(planned.values()), sum(tokens.values())
    if not total:
        return f"The plan wants {wanted:,.0f} tokens, too few for one whole document." if wanted else None
    misses = []
    for group, count in planned.items():
        share, realised = count / (wanted or 1), tokens.get(group, 0) / total
        # Rounding can move each group by half a document, and that moves the total too.
        own, others = coarseness[group], sum(coarseness.values()) - coarseness[group]
        allowed = max(bound * share, (own * (1 - share) + others * share + 2) / 2 / total)
        if abs(realised - share) > allowed:
            misses.append((abs(realised - share), f"{group} has {realised:.2%} of the tokens, not {share:.2%}."))
    return f"The group {max(misses)[1]}" if misses else None
