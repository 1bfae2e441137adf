"""Packs each candidate mixture, trains a small model on it, and ranks the candidates."""

import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from datapipe_assets.assets.mixture import mixture, survey
from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.assets.packed_shards import packed_shards
from datapipe_assets.assets.shuffled import shuffled
from datapipe_assets.assets.tokenized import tokenized
from datapipe_assets.assets.tokenizer import tokenizer
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.protocol import commit
from datapipe_assets.commit.work import Work
from datapipe_assets.errors import DatapipeError
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.recipe.dataset import Dataset
from datapipe_assets.recipe.loading import find_recipe, load_recipe
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.stages.ablate.ranking import Ranking, plot, rank
from datapipe_assets.stages.ablate.sizes import Size
from datapipe_assets.stages.mix.pool import IS_KEPT

_VALID_SHARES = (0.1, 0.2, 0.3)
"""Far more than a dataset's, so that a source of a dozen books has some to be judged on."""
_VALIDATION_TOKENS = 30_000
_LEAST_PACKED_TOKENS = 50_000_000
"""A large corpus is packed in part, but with enough that whole books do not upset the shares."""


class Ablation(NamedTuple):
    ranking: Ranking
    unjudged: list[str]
    """The sources of which no document is held out."""
    plot: str
    """The SVG file's address. The ranking lies beside it as JSON."""


def ablate(plan: Plan, recipes: Sequence[str], size: Size, say: Callable[[str], None]) -> Ablation:
    """Of each recipe only `[mixture]` counts: the corpus, the tokenizer and the held-out documents are shared."""
    if not find_spec("torch"):
        raise DatapipeError("`datapipe ablate` needs PyTorch: install datapipe[torch].")
    given = _load_candidates(recipes)
    plan, validation = _hold_out(plan)
    candidates = {name: _budgeted(plan, name, candidate, size) for name, candidate in given.items()}
    from datapipe_assets.stages.ablate.model import train_and_judge

    perplexities = {}
    for number, (name, candidate) in enumerate(candidates.items(), 1):
        say(f"{number}/{len(candidates)} Training on {name}: {size.tokens:,} tokens.")
        with tempfile.TemporaryDirectory(prefix="datapipe-") as folder:
            _pack(_changed(plan, mixture=candidate), Path(folder))
            perplexities[name] = train_and_judge(Path(folder), validation, size, plan.recipe.dataset.seed)
    ranking = rank(perplexities)
    path = f"ablations/{digest(ranking)[:16]}"
    plan.store.put(f"{path}.json", json.dumps({"format": 1, "size": size._asdict(), "ranking": ranking}).encode())
    plan.store.put(f"{path}.svg", plot(ranking).encode())
    return Ablation(ranking, sorted({*plan.members} - {*validation}), plan.store.address(f"{path}.svg"))


def _load_candidates(recipes: Sequence[str]) -> Mapping[str, Mixture]:
    names = [Path(recipe).stem for recipe in recipes]
    names = names if len(set(names)) == len(names) else list(recipes)
    if len(set(names)) < 2:
        raise DatapipeError("Name at least two different recipes or presets to compare.")
    return {name: load_recipe(find_recipe(recipe)).mixture for name, recipe in zip(names, recipes, strict=True)}


def _changed(plan: Plan, **tables: Mixture | Dataset) -> Plan:
    return Plan(plan.stages, plan.recipe.model_copy(update=tables), plan.layout, plan.store)


def _hold_out(plan: Plan) -> tuple[Plan, dict[str, np.ndarray]]:
    """The plan with the smallest validation split that reaches the most sources. The test split stays unseen."""
    tried, own = [], plan.recipe.dataset
    for share in _VALID_SHARES:
        dataset = Dataset(name="ablation", valid_share=share, test_share=min(own.test_share, 0.5), seed=own.seed)
        trial = _changed(plan, dataset=dataset)
        tried.append((trial, _validation_tokens(trial)))
        if len(tried[-1][1]) == len(plan.members):
            break
    trial, validation = max(tried, key=lambda each: len(each[1]))
    if not validation:
        raise DatapipeError("The corpus is too small: no document is held out to judge by.")
    return trial, validation


def _budgeted(plan: Plan, name: str, candidate: Mixture, size: Size) -> Mixture:
    with tempfile.TemporaryDirectory(prefix="datapipe-") as scratch:
        work = Work(_changed(plan, mixture=candidate), mixture, Partition(), Path(scratch))
        try:
            tokens = survey(work)[1].wanted.sum()
        except DatapipeError as error:
            raise DatapipeError(f"{name}: {error}") from None
    if tokens < 2 * size.batch * size.context:
        raise DatapipeError(f"{name} gives {tokens:,.0f} tokens, too few to train on.")
    enough = max(size.tokens, _LEAST_PACKED_TOKENS)
    return candidate.model_copy(update={"token_budget": enough}) if tokens > enough else candidate


def _validation_tokens(plan: Plan) -> dict[str, np.ndarray]:
    """The openings of each source's held-out documents, whether or not a candidate uses the source."""
    runs: dict[str, list[np.ndarray]] = {}
    with tempfile.TemporaryDirectory(prefix="datapipe-") as scratch:
        work = Work(_changed(plan, mixture=Mixture(max_synthetic_share=1)), mixture, Partition(), Path(scratch))
        dtype = plan.require(tokenizer, Partition())[0].notes["dtype"]
        for chunk, table in zip(work.chunks(), survey(work)[0], strict=True):
            held_out = table.filter(IS_KEPT, split="valid").select("row", "draw")
            if held_out.height and sum(map(len, runs.get(chunk.crawl, ()))) < 10 * _VALIDATION_TOKENS:
                rows = held_out.join(chunk.rows({tokenized: ["tokens"]}), on="row").sort("draw")
                runs.setdefault(chunk.crawl, []).extend(np.frombuffer(tokens, dtype) for tokens in rows["tokens"])
    return {source: _openings(documents) for source, documents in runs.items()}


def _openings(documents: list[np.ndarray]) -> np.ndarray:
    length = max(_VALIDATION_TOKENS // len(documents), 256)
    return np.concatenate([tokens[:length] for tokens in documents])[:_VALIDATION_TOKENS]


def _pack(trial: Plan, folder: Path) -> None:
    """Leaves the dataset in the local folder alone, so that it is never taken for one of the user's."""
    manifests = []
    for stage in (mixture, shuffled, packed_shards, packed_dataset):
        for partition in trial.partitions(stage):
            manifest, _ = commit(trial, stage, partition)
            manifests.append((stage, partition, manifest))
            if manifest.problems:
                raise DatapipeError(manifest.problems[0])
    for stage, partition, manifest in manifests:
        if stage in (packed_shards, packed_dataset):
            trial.store.delete(trial.path(stage, partition))
            for name, file in manifest.files.items():
                trial.files.download(file, folder / name)
                trial.store.delete(file.path)
