import json
from collections.abc import Iterable
from itertools import groupby
from typing import Annotated, Any

import numpy as np
import polars as pl

from datapipe_assets.assets.scrubbed import safety_checked, scrubbed
from datapipe_assets.assets.support.checks import Totals
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import Manifest, StoredFile, folder_of
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.read_ahead import read_ahead
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.errors import DatapipeError
from datapipe_assets.partitions.partition import Grain, Partition
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.recipe.tokenizer import Tokenizer
from datapipe_assets.resources.tokenizer import TokenizerModel
from datapipe_assets.resources.tokenizer_model import Codec, load_codec
from datapipe_assets.stages.mix.groups import Grouping
from datapipe_assets.stages.mix.quantiles import random_quantiles
from datapipe_assets.stages.tokenize.encode import token_type
from datapipe_assets.stages.tokenize.sample import BYTES_PER_TOKEN, draw_passages, sample_bytes, sampling_rates
from datapipe_assets.stages.tokenize.train import train_tokenizer
from datapipe_assets.text.utf8 import byte_sizes

_SURVEYED_CHUNKS = 256
"""Of each crawl, so that training costs the same however large the crawl."""
_OUTGROWN_AT, _LEAST_WORTH_TRAINING = 4, 200_000
_TRAINING_KEYS = {"type", "end_token", "vocab_size", "character_coverage", "sample_bytes", "seed"}


class TrainedTokenizer(Summary):
    file: str = ""
    vocab_size: int = 0
    dtype: str = ""
    sample_bytes: int = 0
    """The text that the corpus offered to train on. 0 for a tokenizer of the user's."""
    earlier_end_token_id: int | None = None
    """The one that format 1 chose for it."""


def _first_fingerprint(plan: Plan) -> str:
    """Of the recipe's keys alone, so that no change of code or corpus moves the token ids. Format 1 had the same."""
    settings, checksums = plan.recipe.tokenizer.model_dump(include=_TRAINING_KEYS), plan.arguments.checksums(tokenizer)
    if plan.recipe.tokenizer.begin_token and settings["type"] in ("byte_bpe", "wordpiece") and not checksums:
        settings["begin_token"] = True  # These have one only if it is asked for.
    is_demo = all(plan.register[name].is_demo for name in plan.register.names)
    return digest(digest(tokenizer.name, 1, settings, list(checksums.values()), {}), Partition(), None, is_demo)


def _fingerprint(plan: Plan) -> str:
    """That of the latest tokenizer trained under these keys, or of the next one if the corpus has outgrown it."""
    fingerprint, latest = _first_fingerprint(plan), None
    while (entry := plan.catalog.find(tokenizer.name, Partition(), fingerprint)) and not entry.has_failed:
        fingerprint, latest = digest(fingerprint, "outgrown"), plan.catalog.load(entry.path)
    if latest is None:
        return fingerprint
    offered = _sample_offered(plan.recipe.tokenizer, plan.manifests(safety_checked))
    return (
        fingerprint
        if _is_outgrown(plan.recipe.tokenizer, latest.summary["sample_bytes"], offered)
        else latest.fingerprint
    )


def _sample_offered(settings: Tokenizer, crawls: Iterable[Manifest]) -> int:
    corpus_bytes = sum(Totals.model_validate(crawl.summary).of(scrubbed).text_bytes for crawl in crawls)
    return int(min(sample_bytes(settings, corpus_bytes), corpus_bytes))


def _is_outgrown(settings: Tokenizer, trained_on: int, offered: int) -> bool:
    is_pinned = settings.model or not settings.retrain
    return not is_pinned and offered >= max(_OUTGROWN_AT * trained_on, _LEAST_WORTH_TRAINING)


@stage(
    group="tokenize",
    grain=Grain.DATASET,
    section="tokenizer",
    inputs=[safety_checked],
    needs=lambda recipe: ["text", *(name for name in recipe.mixture.columns if name not in ("text", "token_count"))],
    frozen=_fingerprint,
    columns={"model": Column(pl.Binary, "A SentencePiece model or a tokenizer.json.")},
)
def tokenizer(
    work: Work, tokenizer: Tokenizer, model: Annotated[Codec | None, TokenizerModel], mixture: Mixture
) -> TrainedTokenizer:
    """The user's tokenizer, or one trained on a sample that follows the mixture. It stays as crawls are added."""
    offered, format_1 = 0, _manifest_in_format_1(work)
    if model is None:
        is_first = work.plan.fingerprint(work.stage, work.partition) == _first_fingerprint(work.plan)
        # With held crawls, as `_fingerprint` counts them, or it would find the new tokenizer outgrown at once.
        offered = _sample_offered(tokenizer, work.plan.manifests(safety_checked))
        file = StoredFile.model_validate(format_1["files"]["model"]) if format_1 and is_first else None
        if file and work.files.has_checksum(file):
            content, offered = work.files.read_bytes(file), format_1["notes"]["sample_bytes"]
        else:
            content = train_tokenizer(_enough_passages(work, tokenizer, mixture, offered), tokenizer)
        model = load_codec(content)
        if not is_first:
            work.log.warning(
                f"The corpus has outgrown the tokenizer, so it was trained again, with {model.vocab_size:,} pieces. "
                "Token ids differ from those of earlier datasets. `tokenizer.retrain = false` prevents this."
            )
    work.write("model", model.content)
    return TrainedTokenizer(
        file=model.file_name,
        vocab_size=model.vocab_size,
        dtype=token_type(model.vocab_size).name,
        sample_bytes=offered,
        earlier_end_token_id=format_1.get("notes", {}).get("end_token_id") if tokenizer.model else None,
    )


def _manifest_in_format_1(work: Work) -> dict[str, Any]:
    """Empty unless a tokenizer was committed in that format, under the same keys."""
    path = f"{folder_of('manifests', work.stage.name, work.partition)}/{_first_fingerprint(work.plan)}.json"
    manifest = json.loads(work.plan.store.get(path)) if work.plan.store.stamp(path) else {"files": {}}
    return manifest if "model" in manifest["files"] else {}


def _enough_passages(work: Work, settings: Tokenizer, mixture: Mixture, offered: int) -> list[str]:
    passages = _sample(work, settings, mixture)
    # Conditions on columns can select a tiny part of the corpus, and the tokenizer also serves later mixtures.
    is_selective = any(group.columns for phase in mixture.curriculum for group in phase.groups)
    if is_selective and _OUTGROWN_AT * sum(len(each.encode()) for each in passages) < offered:
        passages = _sample(work, settings, Mixture())
    if not passages:
        raise DatapipeError("No document fits a group of the mixture, so there is no text to train on.")
    return passages


def _sample(work: Work, settings: Tokenizer, mixture: Mixture) -> list[str]:
    groupings = [Grouping(phase) for phase in mixture.curriculum]

    def read(chunk: Chunk) -> tuple[pl.DataFrame, list[np.ndarray]]:
        """Its documents, and their bands in each phase. Neither token counts nor quantiles are known yet."""
        rows = work.documents(chunk)
        rows.insert_column(0, (byte_sizes(rows["text"]) // BYTES_PER_TOKEN).alias("token_count"))
        source = chunk.crawl, work.plan.register[chunk.crawl].kind
        return rows, [each.bands(rows, *source, lambda _, ranked: random_quantiles(ranked)) for each in groupings]

    def draw(chunk: Chunk, scale: float) -> list[str]:
        rows, bands = read(chunk)
        of_documents = np.sum([of_bands[own] for of_bands, own in zip(rates, bands, strict=True)], axis=0)
        return draw_passages(rows, of_documents * scale, settings.seed)

    surveyed, band_bytes = [], [np.zeros(len(each.group_of_band)) for each in groupings]
    for _, of_crawl in groupby((chunk for chunk in work.chunks() if chunk.alive), lambda chunk: chunk.crawl):
        chunks = sorted(of_crawl, key=lambda chunk: digest(settings.seed, chunk.name))
        chosen = chunks[:_SURVEYED_CHUNKS]
        scale = sum(chunk.alive for chunk in chunks) / sum(chunk.alive for chunk in chosen)
        surveyed += [(chunk, scale) for chunk in chosen]
        for rows, bands in read_ahead(read, chosen):
            for sizes, own in zip(band_bytes, bands, strict=True):
                np.add.at(sizes, own, byte_sizes(rows["text"]).to_numpy() * scale)
    if not surveyed:
        raise DatapipeError("No document passed the filters. `datapipe status` and `datapipe ledger` show why.")
    rates = sampling_rates(settings, mixture, band_bytes)
    drawn = read_ahead(lambda each: draw(*each), surveyed)
    return [text for texts in drawn for text in texts]
