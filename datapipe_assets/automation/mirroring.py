"""The sensor that keeps the UI true, and whether the loaded definitions still fit the recipe."""

import time

import dagster as dg
from pydantic import BaseModel

from datapipe_assets.automation.ticks import is_preview, recall, sensor
from datapipe_assets.commit.digest import digest
from datapipe_assets.corpus import Corpus
from datapipe_assets.errors import DatapipeError
from datapipe_assets.graph.events import RECIPE
from datapipe_assets.graph.mirror import mirror
from datapipe_assets.partitions.definitions import CRAWL_DIMENSION
from datapipe_assets.resources.errors import ResourceError

_REPORTING_SECONDS, _REST_PER_SECOND = 15, 20
_TELLING_FOLDERS = ("crawls", "takedowns", "leases", "orders", "manifests/dataset/dataset_report")


class _Memory(BaseModel):
    signs: str = ""
    next_look: float = 0
    marks: dict[str, str] = {}


def shape_of(corpus: Corpus) -> str:
    """All that the definitions take from the recipe. It is the code version of the recipe's asset."""
    edges = {stage.name: [each.name for each in parents] for stage, parents in corpus.pipeline.upstream.items()}
    return digest(edges, corpus.recipe.automation.backfill_cron)


def is_defined(context: dg.SensorEvaluationContext, corpus: Corpus) -> bool:
    repository = context.repository_def
    return not repository or repository.asset_graph.get(dg.AssetKey(RECIPE)).code_version == shape_of(corpus)


@sensor(seconds=5)
def mirror_store(context: dg.SensorEvaluationContext, corpus: Corpus) -> str:
    """Tells Dagster what the store holds: work that commands did, what has failed, and what is outdated."""
    if is_preview(context):
        return "A real tick reports whatever Dagster has not yet heard."
    memory, started = recall(context, _Memory), time.time()
    signs, notes = _signs(context, corpus)
    if signs and signs == memory.signs and started < memory.next_look:
        return "Nothing seems to have changed."
    is_through = mirror(context.instance, corpus, memory.marks, notes, _REPORTING_SECONDS)
    # Only planning reveals a command's work, so that is done as often as its cost allows.
    memory.next_look = started + (time.time() - started) * _REST_PER_SECOND if is_through else 0
    memory.signs = signs
    context.update_cursor(memory.model_dump_json())
    return "Dagster has heard all that the store holds." if is_through else "More is to be reported on the next tick."


def _signs(context: dg.SensorEvaluationContext, corpus: Corpus) -> tuple[str, list[str]]:
    """A hash of the signs of change that cost little to read, and what the user should know about the recipe."""
    instance, notes = context.instance, []
    try:
        methods = [corpus.arguments.method(stage) for stage in corpus.pipeline.stages]
    except (DatapipeError, ResourceError):  # `mirror` meets it again, and shows it.
        return "", []
    if not is_defined(context, corpus):
        notes.append("The recipe's steps or schedule are not as Dagster has loaded them. Reload the definitions.")
    try:
        corpus.check_resources()
    except DatapipeError as unused:
        notes.append(str(unused))
    stored = [corpus.store.list(folder) for folder in _TELLING_FOLDERS]
    heard = instance.event_log_storage.get_maximum_record_id(), instance.get_dynamic_partitions(CRAWL_DIMENSION)
    return digest(corpus.recipe, methods, notes, stored, heard), notes
