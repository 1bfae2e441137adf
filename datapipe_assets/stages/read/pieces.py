"""Splits a large file into pieces that several shards read at once. How many shards there are has no part in it."""

from itertools import pairwise

from datapipe_assets.errors import DatapipeError
from datapipe_assets.stages.read import archives
from datapipe_assets.stages.read.formats import Format
from datapipe_assets.stages.read.opened import Opened, opened
from datapipe_assets.stages.read.part import NO_END, Part, Span
from datapipe_assets.stages.read.tables import arrow_rows, json_rows
from datapipe_assets.stages.read.unpack import Damage, Unpacked
from datapipe_assets.stages.read.wiki import dump

# Stored bytes that are about a second's work. A smaller piece would cost more to keep track of than it saves.
_PIECE_BYTES: dict[Format, int] = {"warc": 8 << 20, "wacz": 8 << 20, "wiki": 512 << 10}
_USUAL_PIECE_BYTES = 4 << 20
_PIECES_OF_A_CRAWL = 16
_LONGEST_PIECE = 512  # times the smallest
# Where a file has no points of entry, its records are dealt out, and each piece unpacks all of it.
_MOST_DEALT: dict[Format, int] = {"wiki": 8}
_USUALLY_MOST_DEALT = 4


def pieces_of(whole: Part, share_of_crawl: float) -> list[Part]:
    """A file is split if it is much of its crawl, or very large."""
    most = whole.size // _PIECE_BYTES.get(whole.format, _USUAL_PIECE_BYTES)
    count = min(max(round(_PIECES_OF_A_CRAWL * share_of_crawl), most // _LONGEST_PIECE), most)
    if count < 2:
        return [whole]
    try:
        with opened(whole.location, whole.name) as file:
            spans = _spans(file, whole, count)
    except (Damage, DatapipeError):
        return [whole]  # Reading it will say what is wrong, and hold no other crawl.
    if len(spans) < 2:
        return [whole]
    size = whole.size // len(spans)
    changes = ({"name": f"{whole.name}#{n}", "piece": n, "span": span} for n, span in enumerate(spans))
    return [whole.model_copy(update={"pieces": len(spans), "size": size, **own}) for own in changes]


def _spans(file: Opened, whole: Part, count: int) -> list[Span | None]:
    starts = sorted(set(_points_of_entry(file, whole, count)) - {0})
    if starts:
        return list(pairwise([0, *starts, NO_END]))
    file.stream.seek(0)
    if whole.format != "wiki" and Unpacked(file.stream).is_slow:
        return [None]
    return [None] * min(count, _MOST_DEALT.get(whole.format, _USUALLY_MOST_DEALT))


def _points_of_entry(file: Opened, whole: Part, count: int) -> list[int]:
    if whole.format == "jsonl":  # Each piece counts the lines before its own, so many pieces do not pay.
        count = min(count, 4 * _PIECES_OF_A_CRAWL)
    near = [whole.size * number // count for number in range(1, count)]
    match whole.format:
        case "warc":
            return archives.record_starts(file.stream, near)
        case "wiki":
            return dump.stream_starts(file.stream, near)
        case "jsonl":
            return near if json_rows.is_plain_lines(file.stream) else []
        case "parquet":
            return arrow_rows.row_group_starts(file, count)
    return []
