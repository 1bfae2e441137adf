"""datatrove's FineWeb recipe, from WARC to Megatron files in one process. Runs in datatrove's own environment.

    python fineweb_recipe.py run CRAWL OUT LID_MODEL trafilatura|resiliparse
    python fineweb_recipe.py filter ROWS.jsonl OUT
    python fineweb_recipe.py dedup ROWS.jsonl OUT [LANGUAGE]

Each prints one JSON object.
"""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from datatrove.pipeline import dedup, filters
from datatrove.pipeline.extractors import Trafilatura
from datatrove.pipeline.extractors.base import BaseExtractor
from datatrove.pipeline.formatters import PIIFormatter
from datatrove.pipeline.readers import JsonlReader, WarcReader
from datatrove.pipeline.tokens import MegatronDocumentTokenizer
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.hashing import HashConfig
from datatrove.utils.lid import FT176LID

MINHASH = dedup.MinhashConfig(hash_config=HashConfig(hash_fc="sha1", precision=64), num_buckets=14, hashes_per_bucket=8)


class Resiliparse(BaseExtractor):
    name = "resiliparse"

    def __init__(self) -> None:
        super().__init__(timeout=1)

    def extract(self, text: str) -> str:
        from resiliparse.extract.html2text import extract_plain_text

        return extract_plain_text(text, main_content=True)


def rules() -> list[Any]:
    return [
        filters.GopherRepetitionFilter(),
        filters.GopherQualityFilter(),
        filters.C4QualityFilter(filter_no_terminal_punct=False),
        filters.FineWebQualityFilter(),
    ]


def through(documents: Any, *steps: Any) -> Iterable[Any]:
    for step in steps:
        documents = step(documents, 0, 1)
    return documents or ()


def deduplicated(folder: str, out: str, language: str = "eng") -> Iterator[Any]:
    signatures = dedup.MinhashDedupSignature(f"{out}/signatures", config=MINHASH, language=language)
    list(through(None, JsonlReader(folder), signatures))
    for bucket in range(MINHASH.num_buckets):
        dedup.MinhashDedupBuckets(f"{out}/signatures", f"{out}/buckets", config=MINHASH)(
            None, bucket, MINHASH.num_buckets
        )
    through(None, dedup.MinhashDedupCluster(f"{out}/buckets", f"{out}/remove", config=MINHASH))
    yield from through(None, JsonlReader(folder), dedup.MinhashDedupFilter(f"{out}/remove"))


def run(crawl: str, out: str, lid_model: str, engine: str) -> dict[str, Any]:
    """Each stage's documents wait in memory for the next, so that its CPU can be told apart without extra files."""
    FT176LID.MODEL_URL = lid_model
    extractor = Trafilatura(favour_precision=True) if engine == "trafilatura" else Resiliparse()
    tokenizer = MegatronDocumentTokenizer(f"{out}/tokens", tokenizer_name_or_path="openai-community/gpt2")
    stages = {
        "extract": lambda _: through(None, WarcReader(crawl, glob_pattern="**/*.warc.gz"), extractor),
        "language and rules": lambda kept: through(
            kept, filters.LanguageFilter(["en"]), *rules(), JsonlWriter(f"{out}/text")
        ),
        "deduplicate": lambda _: deduplicated(f"{out}/text", out),
        "PII and tokens": lambda kept: through(iter(kept), PIIFormatter(), tokenizer) or kept,
    }
    documents: list[Any] = []
    report = {}
    for name, stage in stages.items():
        cpu, wall = time.process_time(), time.perf_counter()
        documents = list(stage(documents))
        report[name] = {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall, "kept": len(documents)}
    return report


def main() -> None:
    verb, source, out, *rest = sys.argv[1:]
    folder = str(Path(source).parent)
    if verb == "run":
        print(json.dumps(run(source, out, *rest)))
    else:
        kept = deduplicated(folder, out, *rest) if verb == "dedup" else through(None, JsonlReader(folder), *rules())
        print(json.dumps({"kept": [document.id for document in kept]}))


if __name__ == "__main__":
    main()
