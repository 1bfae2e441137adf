"""Planted pairs of known Jaccard similarity, through datapipe and datatrove: python -m benchmarks.dedup_pairs"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

import polars as pl

from benchmarks.measure import DATAPIPE, measure
from benchmarks.rival import datatrove
from datapipe_assets.cli.printing import print_table

SIMILARITIES, _PAIRS, _WORDS = (0.5, 0.6, 0.65, 0.7, 0.8, 0.9, 0.95), 500, 400
_DATATROVE_CODES = {"en": "eng", "zh": "cmn_Hani"}
ONLY_DEDUP = "".join(f"[{table}]\nenabled = false\n" for table in ("language", "rules", "quality", "toxicity", "gates"))


def planted_pair(random: Random, language: str, similarity: float) -> tuple[str, str]:
    """Two texts that share their start, and so this share of their 5-grams."""

    def words(count: int) -> list[str]:
        if language == "zh":
            return [chr(random.randrange(0x4E00, 0x6000)) for _ in range(count)]
        return ["".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(count)]

    shared = words(round(2 * (_WORDS - 4) * similarity / (1 + similarity)) + 4)
    first, second = (("" if language == "zh" else " ").join(shared + words(_WORDS - len(shared))) for _ in range(2))
    return first, second


def _rows() -> Iterator[dict[str, object]]:
    random = Random(0)
    for language, similarity in [(language, each) for language in ("en", "zh") for each in SIMILARITIES]:
        for pair in range(_PAIRS):
            for side, text in enumerate(planted_pair(random, language, similarity)):
                yield {
                    "id": f"{language}-{similarity}-{pair}-{side}",
                    "text": text,
                    "language": language,
                    "jaccard": similarity,
                }


def main() -> None:
    table = pl.DataFrame(_rows())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (rows := folder / "rows/rows.jsonl").parent.mkdir()
        table.select("id", "text").write_ndjson(rows)
        (folder / "recipe.toml").write_text(ONLY_DEDUP)
        measure([*DATAPIPE, "run", rows, "--recipe", folder / "recipe.toml", "--home", folder / "home"])
        ledger = map(json.loads, measure([*DATAPIPE, "ledger", "--home", folder / "home"]).output.splitlines())
        kept = {"datapipe": [line["source_id"] for line in ledger if line["fate"] == "kept"]}
        kept["datatrove"] = []
        for language, code in _DATATROVE_CODES.items():  # It has a word splitter for each.
            (own := folder / language / "rows/rows.jsonl").parent.mkdir(parents=True)
            table.filter(language=language).select("id", "text").write_ndjson(own)
            kept["datatrove"] += datatrove("dedup", own, folder / language, code)[1]["kept"]
    merged = {tool: 2 * (~pl.col("id").is_in(ids)).mean() for tool, ids in kept.items()}
    shares = table.group_by("language", "jaccard", maintain_order=True).agg(**merged)
    print_table(f"The share of {_PAIRS} pairs that is merged", shares.columns, shares.rows())


if __name__ == "__main__":
    main()
