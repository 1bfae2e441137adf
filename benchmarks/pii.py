"""Precision and recall of the redaction by kind, on labelled/pii_en and on Chinese sentences with made-up values."""

import polars as pl

from benchmarks.made_up_pii import chinese_sentences
from datapipe_assets.recipe.safety import PiiKind
from datapipe_assets.stages.scrub.pii.detector import Span
from datapipe_assets.stages.scrub.pii.redaction import find_pii
from training.data import data_folder, read_set

_KINDS: dict[str, PiiKind] = {
    "EMAIL_ADDRESS": "email",
    "PHONE_NUMBER": "phone",
    "US_SSN": "ssn",
    "CREDIT_CARD": "card",
    "IBAN_CODE": "iban",
    "IP_ADDRESS": "ip",
    "STREET_ADDRESS": "address",
}


def measure(texts: pl.Series, truths: list[list[Span]]) -> pl.DataFrame:
    """A value is recalled if one redaction of its kind overlaps it, and `covered` if at least 80% of it is replaced."""
    found = find_pii(texts)
    rows = []
    for row, truth in enumerate(truths):
        spans = found.get(row, [])
        for value in truth:
            hit = any(_shared(value, span) for span in spans if span.kind == value.kind)
            covered = sum(_shared(value, span) for span in spans) >= 0.8 * (value.end - value.start)
            rows.append({"kind": value.kind, "recall": hit, "covered": covered})
        for span in spans:
            rows.append({"kind": span.kind, "precision": any(_shared(v, span) for v in truth if v.kind == span.kind)})
    table = pl.DataFrame(rows, {"kind": pl.String, **dict.fromkeys(["precision", "recall", "covered"], pl.Boolean)})
    return table.group_by("kind").agg(pl.count("recall").alias("values"), pl.all().mean().round(3)).sort("kind")


def _shared(one: Span, other: Span) -> int:
    return max(min(one.end, other.end) - max(one.start, other.start), 0)


def english_truths(rows: pl.DataFrame) -> list[list[Span]]:
    return [
        [Span(span["start"], span["end"], _KINDS[span["kind"]]) for span in spans if span["kind"] in _KINDS]
        for spans in rows["spans"].to_list()
    ]


if __name__ == "__main__":
    english = read_set(data_folder(__doc__), "labelled/pii_en")
    texts, truths = zip(*chinese_sentences(3000), strict=True)
    with pl.Config(tbl_rows=-1, tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True):
        print("English", measure(english["text"], english_truths(english)), sep="\n")
        print("Chinese", measure(pl.Series(texts), list(truths)), sep="\n")
