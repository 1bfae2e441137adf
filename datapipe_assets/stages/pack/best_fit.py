"""Packs documents into sequences of one length, and cuts only those that are longer (Ding et al., 2024)."""

from bisect import bisect_left, insort

import numpy as np

from datapipe_assets.loader.index import PIECE
from datapipe_assets.stages.mix.draws import redraw

_MOST_PADDING = 0.009


def best_fit(lengths: np.ndarray, size: int) -> np.ndarray:
    """The documents' pieces, in the order of their text. A piece's `start` counts through all sequences.

    A piece always ends its document or its sequence, so end tokens are enough to tell documents apart.
    """
    lengths = lengths.astype(np.int64)
    total, long = int(lengths.sum()), np.flatnonzero(lengths > size)
    allowed = max(-(-total // size), int(total / size / (1 - _MOST_PADDING)))
    pieces, filled = _fit(lengths, np.arange(len(lengths)), size)
    # Without enough short documents, gaps stay. Documents that are cut in any case are then cut to fill them.
    poured, wanted = long[:0], (len(filled) - allowed) * size
    tried, tried_filled = pieces, filled
    while len(tried_filled) > allowed and len(poured) < len(long):
        poured = long[: np.searchsorted(np.cumsum(lengths[long]), wanted) + 1]
        tried, tried_filled = _fit(lengths, np.setdiff1d(np.arange(len(lengths)), poured), size)
        wanted = 3 * int(lengths[poured].sum()) // 2
    if max(len(tried_filled), allowed) < len(filled):
        with_empty = np.pad(tried_filled, (0, max(allowed - len(tried_filled), 0)))
        pieces = np.concatenate([tried, _pour(lengths[poured], poured, with_empty, size)])
    return _shuffled(pieces[np.argsort(pieces["document"], kind="stable")], size, salt=total)


def _fit(lengths: np.ndarray, documents: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Best fit decreasing. Gives the pieces, and the tokens in each sequence."""
    whole, rests = np.divmod(lengths[documents], size)
    order = np.argsort(-rests, kind="stable")[: np.count_nonzero(rests)]
    filled, starts = [size] * int(whole.sum()), []
    gaps: list[int] = []
    sequences_with: dict[int, list[int]] = {}
    for length in rests[order].tolist():
        if (place := bisect_left(gaps, length)) == len(gaps):
            sequence = len(filled)
            filled.append(0)
        else:
            sequence = sequences_with[gaps[place]].pop()
            if not sequences_with[gaps[place]]:
                del sequences_with[gaps.pop(place)]
        starts.append(sequence * size + filled[sequence])
        filled[sequence] += length
        if (gap := size - filled[sequence]) not in sequences_with:
            insort(gaps, gap)
        sequences_with.setdefault(gap, []).append(sequence)
    heads = _pieces(np.repeat(documents, whole), np.arange(whole.sum()) * size, size)
    return np.concatenate([heads, _pieces(documents[order], starts, rests[order])]), np.array(filled, np.int64)


def _pour(lengths: np.ndarray, documents: np.ndarray, filled: np.ndarray, size: int) -> np.ndarray:
    """Lays these documents end to end through the gaps, the largest first."""
    sequences = np.argsort(filled, kind="stable")
    gap_ends, document_ends = np.cumsum(size - filled[sequences]), np.cumsum(lengths)
    ends = np.union1d(gap_ends[gap_ends < document_ends[-1]], document_ends)
    sizes, gaps = np.diff(ends, prepend=0), np.searchsorted(gap_ends, ends)
    starts = (sequences[gaps] + 1) * size - (gap_ends[gaps] - ends) - sizes
    return _pieces(documents[np.searchsorted(document_ends, ends)], starts, sizes)


def _shuffled(pieces: np.ndarray, size: int, salt: int) -> np.ndarray:
    """Best fit leaves the sequences in order of their longest piece. Empty ones are left out."""
    sequences, offsets = np.divmod(pieces["start"], size)
    _, places = np.unique(redraw(sequences.astype(np.uint64), salt), return_inverse=True)
    pieces["start"] = places * size + offsets
    return pieces


def _pieces(documents: np.ndarray, starts: np.ndarray | list[int], lengths: np.ndarray | int) -> np.ndarray:
    pieces = np.empty(len(documents), PIECE)
    pieces["document"], pieces["start"], pieces["length"] = documents, starts, lengths
    return pieces
