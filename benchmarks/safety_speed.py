"""The CPU time of redaction and toxicity on real web text, on long runs, and on URLs and metadata."""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from datapipe_assets.recipe.safety import Pii, Toxicity
from datapipe_assets.resources.linear_model import LinearModel, load_linear
from datapipe_assets.resources.model_file import locate
from datapipe_assets.stages.scrub import redact, redact_json, redact_urls
from datapipe_assets.stages.scrub.scrubber import rescan, scrub
from training.data import data_folder, read_set

_RUNS = ["2001:", "1 ", "1.", "a@b.com", "12 Main St ", "-----BEGIN " + "PRIVATE KEY-----\n", "?key=%25"]


def least_seconds(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(5):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


def scrub_and_rescan(documents: pl.DataFrame, models: dict[str, LinearModel]) -> None:
    for batch in documents.iter_slices(2000):
        rescan(scrub(batch, Pii(), models, [], None).with_columns(batch["id"]), Pii())


def report_documents(texts: pl.Series) -> None:
    models = {"en": load_linear(locate(Toxicity().models["en"]), "toxicity")}
    ids = pl.Series("id", [f"{row % 16:x}" for row in range(len(texts))])
    whole = pl.DataFrame({"text": texts, "extracted_text": texts}).with_columns(ids, language=pl.lit("en"))
    edited = whole.with_columns(pl.col("text").str.replace(r"\n[^\n]+\z", ""))
    is_clean = redact(texts) == texts
    sets = {"nothing to find": whole.filter(is_clean), "the same, less its last line": edited.filter(is_clean)}
    for name, documents in (sets | {"all texts, less their last line": edited}).items():
        seconds = least_seconds(partial(scrub_and_rescan, documents, models))
        size = int(documents["extracted_text"].str.len_bytes().sum())
        print(f"{name}: {seconds * 1e6 * 3000 / size:.0f} µs for 3 kB")


def report(data: Path) -> None:
    rows = read_set(data, "text/web_en")
    report_documents(rows["text"])
    for piece in _RUNS:
        runs = (pl.Series([piece * (size // len(piece))]) for size in (10_000, 40_000, 160_000))
        milliseconds = [f"{least_seconds(partial(redact, run)) * 1000:.0f}" for run in runs]
        print(f"10, 40 and 160 kB of {piece!r}: {', '.join(milliseconds)} ms")
    urls = rows["url"].filter(redact_urls(rows["url"]) == rows["url"])
    fields = {"date": "2023-10-25T14:30:00Z", "dump": "CC-MAIN-2024-10", "score": 0.91234567, "tokens": 512}
    objects = pl.Series([json.dumps({"url": url, "id": 10**9 + row} | fields) for row, url in enumerate(urls)])
    for name, function, values in [("URLs", redact_urls, urls), ("JSON objects", redact_json, objects)]:
        many = values.sample(200_000, with_replacement=True, seed=0)
        print(f"a million clean {name}: {least_seconds(partial(function, many)) * 5:.1f} s")


if __name__ == "__main__":
    report(data_folder(__doc__))
