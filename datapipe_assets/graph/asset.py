"""Makes a stage into an asset whose checks are its gates."""

import dagster as dg

from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.commit.crawls import Register
from datapipe_assets.commit.manifest import Verdict
from datapipe_assets.commit.protocol import commit
from datapipe_assets.commit.stage import Stage
from datapipe_assets.corpus import STORE_KEY, Corpus
from datapipe_assets.errors import DatapipeError
from datapipe_assets.graph.events import DATA_VERSION, NO_FILES, materialization, parents_of, sources_of
from datapipe_assets.graph.history import as_markdown
from datapipe_assets.graph.metadata import definition_metadata, description_of, how_to_add
from datapipe_assets.graph.orders import has_few_documents, name_of, ready_tasks
from datapipe_assets.graph.runs import WORKING_ON, Events, Worker
from datapipe_assets.graph.unheard import UP_TO_DATE
from datapipe_assets.partitions.definitions import definition, from_key, mapping
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.runner.tasks import Goal, Task, plan_for

_FINISHES_BACKFILL = ".dagster/datapipe_finishes_backfill"


def as_asset(corpus: Corpus, stage: Stage) -> dg.AssetsDefinition:
    pipeline, partitions = corpus.pipeline, definition(stage.grain, corpus.home.layout)
    parents = [
        dg.AssetDep(each.name, partition_mapping=mapping(each.grain, stage.grain))
        for each in parents_of(pipeline, stage)
    ]
    spec = dg.AssetSpec(
        stage.name,
        description=description_of(stage),
        group_name=stage.group,
        deps=[*parents, *sources_of(pipeline, stage)],
        partitions_def=partitions,
        metadata=definition_metadata(pipeline, stage),
    )
    checks = [
        dg.AssetCheckSpec(
            gate.check_name, asset=stage.name, description=gate.description, blocking=True, partitions_def=partitions
        )
        for gate in stage.all_gates
    ]
    whole = "Every partition follows from the recipe, code and input files as they are now, and none has failed."

    @dg.multi_asset(
        name=f"make_{stage.name}",  # A step may be called what a job is.
        specs=[spec],
        check_specs=[*checks, dg.AssetCheckSpec(UP_TO_DATE, asset=stage.name, description=whole)],
        required_resource_keys={"corpus", STORE_KEY, *corpus.resources_of(stage)},
        can_subset=True,  # Or each run would have to judge the whole asset, for UP_TO_DATE.
    )
    def asset(context: dg.AssetExecutionContext) -> Events:
        worker = Worker(context.op_execution_context, context.resources.corpus)
        with worker.explaining_errors():
            yield from _materialize(worker, stage.name)

    return asset


def _materialize(worker: Worker, name: str) -> Events:
    context, stages = worker.context, {stage.name: stage for stage in worker.corpus.pipeline.stages}
    if (stage := stages.get(name)) is None:
        raise DatapipeError(f"The recipe no longer has the step {name}. Reload the definitions.")
    partition = from_key(stage.grain, context.partition_key if stage.grain.value else None)
    if (task := worker.assigned_task()) and task.partition == partition and name in task.stages:
        plan, has_files = plan_for(worker.corpus, task), True
    else:
        worker.wait_for_home()
        if has_files := _has_files(crawls := worker.corpus.register(), partition):
            yield from _catch_up(worker, stage, partition)
        elif partition.crawl and not crawls.get(partition.crawl):
            context.log.warning(how_to_add(worker.corpus, partition.crawl))
        plan = worker.corpus.plan()
    manifest, path, _ = commit(plan, stage, partition) if has_files else (None, NO_FILES, True)
    failures = [manifest] if manifest and manifest.failures else []
    if context.selected_asset_keys and not failures:
        event = materialization(plan, stage, partition, path)
        version = dg.DataVersion(dict(event.tags or {})[DATA_VERSION])
        yield dg.MaterializeResult(metadata=event.metadata, tags=event.tags, data_version=version)
    unjudged = {gate.check_name: Verdict(passed=True, message="No input files.") for gate in stage.all_gates}
    for check, verdict in (manifest.verdicts if manifest else unjudged).items():
        if dg.AssetCheckKey(dg.AssetKey(name), check) in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(check_name=check, passed=verdict.passed, description=as_markdown(verdict.message))
    worker.raise_failures(failures)
    own = [each for each in stages if dg.AssetKey(each) in (context.run.asset_selection or ())]
    if (backfill := context.run.tags.get("dagster/backfill")) and own[-1:] == [name]:
        yield from _finish_backfill(worker, backfill)


def _has_files(crawls: Register, partition: Partition) -> bool:
    if partition.crawl is None:
        return True
    crawl = crawls.get(partition.crawl)
    return crawl is not None and partition.shard in (None, *crawl.shard_marks)


def _catch_up(worker: Worker, stage: Stage, partition: Partition) -> Events:
    """An asset that is launched by hand first makes what it lacks. A partition does so only if that is little."""
    plan = worker.corpus.plan()
    pipeline, spans = plan.pipeline, plan.pipeline.spans_crawls[stage]
    missing = [each for each in pipeline.upstream[stage] if plan.commits(each, partition) is None]
    if missing and not plan.is_committed(stage, partition):
        goals = [Goal(each.name, None if spans or each.frozen else partition.crawl) for each in missing]
        yield from worker.carry_on(goals) if stage.grain.value else worker.reach(goals)
        plan = worker.corpus.plan()
    if spans and partition.crawl in plan.held:
        raise plan.not_ready([], partition)
    job = next(job for job in pipeline.jobs if stage in job.stages)
    worker.tag({WORKING_ON: name_of(Task(job.name, "", partition=partition))})


def _finish_backfill(worker: Worker, backfill_id: str) -> Events:
    """Dagster's backfills pause for 30 seconds between jobs. So if one aims at a small dataset, a run finishes it."""
    instance, plan = worker.context.instance, worker.corpus.plan()
    if not (progress := (backfill := instance.get_backfill(backfill_id)) and backfill.asset_backfill_data):
        return
    left = progress.target_subset - progress.requested_subset
    if dg.AssetKey(packed_dataset.name) not in left.asset_keys or not has_few_documents(plan, plan.register.names):
        return
    list(worker.carry_on([Goal()]))
    plan, finishers = worker.corpus.plan(), dg.RunsFilter(tags={_FINISHES_BACKFILL: backfill_id})
    if any(ready_tasks(plan, [Goal()])) or instance.get_runs_count(finishers):
        return
    worker.tag({_FINISHES_BACKFILL: backfill_id})
    for stage in plan.pipeline.stages:
        for _, key in left.filter_asset_keys({dg.AssetKey(stage.name)}).iterate_asset_partitions():
            if not _has_files(plan.register, partition := from_key(stage.grain, key)):
                yield materialization(plan, stage, partition, NO_FILES)
            elif (entry := plan.entry(stage, partition)) and not entry.has_failed:
                yield materialization(plan, stage, partition, entry.path)
