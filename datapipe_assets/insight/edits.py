"""What each stage took out of a document or changed in it."""

from dataclasses import dataclass
from difflib import SequenceMatcher

import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.insight.records import Place
from datapipe_assets.recipe.safety import Pii
from datapipe_assets.stages.scrub.scrubber import scrub
from datapipe_assets.text.edits import edited


@dataclass(frozen=True)
class Edit:
    stage: str
    cause: str
    removed: str
    added: str = ""


@dataclass(frozen=True)
class History:
    original: str
    """As extracted. Like the edits, it is not redacted."""
    last: str
    """As the last stage before redaction left it."""
    edits: list[Edit]


def history_of(place: Place) -> History:
    chunk, row = place
    original = text = chunk.table(extracted, ["text"])["text"][row] or ""
    edits = []
    for stage in chunk.tables:
        schema = chunk.schema(stage)
        if stage in (extracted, scrubbed) or not schema.keys() & {"text", "removed_lines"}:
            continue
        table = chunk.table(stage, [name for name in schema if name in ("row", "text") or name.startswith("remov")])
        if (own := table.filter(row=row)).is_empty():
            break
        if "text" in schema:
            before, text = text, own["text"][0] or ""
            edits += _differences(stage.name, before, text)
        elif own["removal_causes"][0] is not None:  # Format 1 has no causes, and numbers lines otherwise.
            lines, data = text.split("\n"), text.encode()
            edits += [
                Edit(stage.name, cause, lines[n])
                for n, cause in zip(own["removed_lines"][0], own["removal_causes"][0], strict=True)
            ]
            bounds = own["removed_spans"][0].to_list() if "removed_spans" in schema else []
            edits += [
                Edit(stage.name, "repeated_sentence", data[a:b].decode())
                for a, b in zip(bounds[::2], bounds[1::2], strict=True)
            ]
            text = edited(pl.Series([text]), own)[0]
    return History(original, text, edits)


def redacted_edits(history: History) -> list[Edit]:
    """Each piece is redacted in the light of the whole text, since a key's line says nothing by itself."""
    pieces = [text for edit in history.edits for text in (edit.removed, edit.added)]
    table = pl.DataFrame({"text": pl.Series(pieces, dtype=pl.String)}).with_columns(
        extracted_text=pl.lit(history.original), language=pl.lit("")
    )
    shown = scrub(table, Pii(), {}, [], None)["text"].to_list() if pieces else []
    return [Edit(edit.stage, edit.cause, *shown[2 * n : 2 * n + 2]) for n, edit in enumerate(history.edits)]


def _differences(stage: str, before: str, after: str) -> list[Edit]:
    old, new = before.split("\n"), after.split("\n")
    changes = (each for each in SequenceMatcher(None, old, new).get_opcodes() if each[0] != "equal")
    return [Edit(stage, "rewritten", "\n".join(old[a:b]), "\n".join(new[c:d])) for _, a, b, c, d in changes]
