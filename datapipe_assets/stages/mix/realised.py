"""Counts what a mixture came to, and holds that against its plan."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from pydantic import BaseModel

from datapipe_assets.loader.index import SPLITS
from datapipe_assets.stages.mix.lots import Allotment

BySplitAndGroup = dict[str, dict[str, int]]


class Outcome(BaseModel, frozen=True):
    """One group's training tokens. Its shares are of its phase."""

    group: str
    tokens_at_hand: int
    tokens_wanted: int
    epochs: float
    planned_share: float
    tokens: int
    realised_share: float
    tokens_reused: int | None = None
    """With phases: those of its `tokens` whose documents an earlier phase holds too."""


class Realised(BaseModel):
    groups: list[Outcome] = []
    """Those that have any document."""
    tokens: BySplitAndGroup = {}
    coarseness: dict[str, int] = {}
    """The most tokens of each group that could be rounded either way together."""

    def rows(self) -> list[dict[str, str | int | float]]:
        return [group.model_dump(exclude_none=True) for group in self.groups]


def realise(lots: pl.DataFrame, allotments: Sequence[Allotment]) -> Realised:
    realised, is_used = Realised(), np.zeros(lots.height, bool)
    in_split = {split: (lots["split"] == split).to_numpy() for split in SPLITS}
    for each in allotments:
        plan, packed, names = each.plan, lots["tokens"].to_numpy() * each.copies, each.plan.grouping.names
        tokens = {split: _sums(each.groups, packed * mask, len(names)) for split, mask in in_split.items()}
        reused = _sums(each.groups, packed * in_split["train"] * is_used, len(names))
        is_used |= each.copies > 0
        for number, name in enumerate(names):
            for split in (split for split in SPLITS if tokens[split][number]):
                realised.tokens.setdefault(split, {})[name] = tokens[split][number]
            at_hand, wanted = plan.at_hand[number], plan.wanted[number]
            if at_hand or any(counts[number] for counts in tokens.values()):
                realised.coarseness[name] = int(each.coarseness[number])
                outcome = Outcome(
                    group=name,
                    tokens_at_hand=round(at_hand),
                    tokens_wanted=round(wanted),
                    epochs=round(wanted / (at_hand or 1), 4),
                    planned_share=round(wanted / (plan.wanted.sum() or 1), 6),
                    tokens=tokens["train"][number],
                    realised_share=round(tokens["train"][number] / (sum(tokens["train"]) or 1), 6),
                    tokens_reused=reused[number] if plan.grouping.phase.name else None,
                )
                realised.groups.append(outcome)
    return realised


def _sums(groups: np.ndarray, tokens: np.ndarray, count: int) -> list[int]:
    return np.bincount(groups, tokens, count).astype(np.int64).tolist()


def phase_of(group: str) -> str:
    return group.rpartition("/")[0]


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


def worst_miss(groups: Sequence[Outcome], coarseness: Mapping[str, int], bound: float) -> str | None:
    """Names the group that is furthest from its planned share, if by more than the bound and whole documents allow."""
    wanted, total = sum(each.tokens_wanted for each in groups), sum(each.tokens for each in groups)
    if not total:
        whose = f"The phase {phase_of(groups[0].group)}" if groups and phase_of(groups[0].group) else "The plan"
        return f"{whose} wants {wanted:,.0f} tokens, too few for one whole document." if wanted else None
    misses, together = [], sum(coarseness[each.group] for each in groups)
    for each in groups:
        share, realised, own = each.tokens_wanted / (wanted or 1), each.tokens / total, coarseness[each.group]
        # Rounding can move each group by half a document, and that moves the total too.
        allowed = max(bound * share, (own * (1 - share) + (together - own) * share + 2) / 2 / total)
        if abs(realised - share) > allowed:
            misses.append((abs(realised - share), f"{each.group} has {realised:.2%} of the tokens, not {share:.2%}."))
    return f"The group {max(misses)[1]}" if misses else None
