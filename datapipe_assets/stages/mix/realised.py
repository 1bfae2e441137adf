"""Counts what a mixture came to, and holds that against its plan."""

from collections.abc import Mapping

import polars as pl

from datapipe_assets.stages.mix.shares import MixPlan

BySplitAndGroup = dict[str, dict[str, int]]


def count_sequences(documents: pl.DataFrame) -> tuple[BySplitAndGroup, BySplitAndGroup]:
    """The sequences and the tokens that these `copies` come to."""
    copies = pl.col("copies").cast(pl.Int64)
    sums = (
        documents.filter(copies > 0)
        .group_by("split", "group")
        .agg(copies.sum(), (pl.col("token_count") * copies).sum())
    )
    sequences: BySplitAndGroup = {}
    tokens: BySplitAndGroup = {}
    for split, group, *counts in sorted(sums.rows()):
        sequences.setdefault(split, {})[group], tokens.setdefault(split, {})[group] = counts
    return sequences, tokens


def realised_shares(plan: MixPlan, tokens: Mapping[str, int]) -> list[dict[str, str | int | float]]:
    """The plan's rows, with the training tokens that each group does give."""
    total = sum(tokens.values()) or 1
    given = ((row, tokens.get(str(row["group"]), 0)) for row in plan.rows())
    return [{**row, "tokens": count, "realised_share": round(count / total, 6)} for row, count in given]


def worst_miss(
    planned: Mapping[str, float], coarseness: Mapping[str, float], tokens: Mapping[str, float], bound: float
) -> str | None:
    """Names the group that is furthest from its planned share, if by more than the bound and whole documents allow."""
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
