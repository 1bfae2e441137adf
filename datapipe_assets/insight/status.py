"""The state of a home at a glance, from manifests alone. The commands, the report and the UI all read it here."""

from collections import Counter
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.summary import Counts, largest
from datapipe_assets.fates import KEPT
from datapipe_assets.insight.dataset import Version, latest_version
from datapipe_assets.insight.records import next_stage
from datapipe_assets.partitions.partition import Partition


class CrawlStatus(BaseModel):
    name: str
    kind: str
    files: int
    records: int
    documents: int
    """Those in the finished corpus."""
    state: Literal["done", "pending", "held"]
    problems: list[str]


class StageStatus(BaseModel):
    name: str
    partitions: int
    committed: int
    """A shard without input files has nothing to do, and counts as committed."""
    waiting: int
    """Documents that have passed the stages before it and that it has not seen, such as those of a held crawl."""
    rows_in: int
    kept: int
    reasons: dict[str, int]
    languages: dict[str, dict[str, int]]
    """The fates in each language."""
    edits: dict[str, int]
    """Lines removed, texts rewritten and details redacted, by cause."""
    cpu_seconds: float


class GateStatus(BaseModel):
    stage: str
    name: str
    passed: int
    failed: int


class GroupStatus(BaseModel):
    """One of the mixture's groups, in training tokens."""

    group: str
    tokens_at_hand: int
    tokens: int
    epochs: float
    realised_share: float


class Status(BaseModel):
    dataset: str | None
    """The newest dataset's folder."""
    is_current: bool
    """Whether that dataset follows from the present code, recipe and crawls."""
    report: str | None
    records: int
    """All that were read. Each is dropped, pending or one of the `documents`."""
    dropped: int
    pending: int
    documents: int
    """Those in the finished corpus, packed or not."""
    languages: dict[str, int]
    """The `documents` in each language. A home of format 1 did not count them."""
    tokens: dict[str, int]
    """In each split of the newest dataset, with every copy of a document and without padding."""
    crawls: list[CrawlStatus]
    stages: list[StageStatus]
    gates: list[GateStatus]
    mixture: list[GroupStatus]
    """That of the newest dataset."""
    problems: list[str]
    notices: list[str]
    """What stops nothing, but should be known."""


class _Survivors(NamedTuple):
    """The documents of one shard that no stage has dropped so far."""

    crawl: str | None
    documents: int
    languages: dict[str, int]
    waiting_for: Stage | None


def status_of(plan: Plan) -> Status:
    survivors, failures, version = _survivors(plan), plan.failures(), latest_version(plan)
    stages = [_stage_status(plan, stage, survivors) for stage in plan.pipeline.stages]
    by_name = {stage.name: stage for stage in stages}
    finished = [each for each in survivors if not each.waiting_for]
    report = version and f"reports/{version.name}/report.html"
    return Status(
        dataset=version and version.address,
        is_current=bool(by_name[packed_dataset.name].committed) and not plan.is_outdated,
        report=_as_link(plan.store.address(report)) if report and plan.store.stamp(report) else None,
        records=by_name[extracted.name].rows_in,
        dropped=sum(stage.rows_in - stage.kept for stage in stages),
        pending=sum(stage.waiting for stage in stages),
        documents=sum(each.documents for each in finished),
        languages=largest(sum((Counter(each.languages) for each in finished), Counter())),
        tokens=tokens_by_split(version) if version else {},
        crawls=[_crawl_status(plan, name, survivors) for name in plan.register.names],
        stages=stages,
        gates=[gate for stage in plan.pipeline.stages for gate in _gates(plan, stage, failures)],
        mixture=[GroupStatus(**row) for row in version.description["groups"]] if version else [],
        problems=problems_of(failures),
        notices=_notices(plan),
    )


def tokens_by_split(version: Version) -> dict[str, int]:
    tokens = Counter[str]()
    for shard in version.description["shards"]:
        tokens[shard["split"]] += shard["tokens"]
    return dict(tokens)


def unread_crawls(plan: Plan) -> list[str]:
    """Those with files that are still to be extracted. How many records these hold is not known."""
    unread = (each.crawl or "" for each in plan.partitions(extracted) if not plan.is_committed(extracted, each))
    return list(dict.fromkeys(unread))


def problems_of(failures: list[Manifest]) -> list[str]:
    """A cause that stopped many partitions, such as a host that has blocked us, is given once."""
    by_cause: dict[str, list[str]] = {}
    for failure in failures:
        for verdict, problem in zip(failure.failures, failure.problems, strict=True):
            by_cause.setdefault(verdict.message, []).append(problem)
    more = " The same stopped {:,} more partitions."
    return [first + (more.format(len(others)) if others else "") for first, *others in by_cause.values()]


def _survivors(plan: Plan) -> list[_Survivors]:
    passed: dict[Partition, dict[Stage, Manifest]] = {}
    for stage in plan.pipeline.document_stages:
        for manifest in plan.manifests(stage):
            passed.setdefault(manifest.partition, {})[stage] = manifest
    found = []
    for shard, own in passed.items():
        *_, last = own.values()
        counts = Counts.model_validate(last.summary)
        # Format 1 has one summary for all shards of its last stage, so the tables say more.
        count = counts.kept if last.table_list else sum(table.kept for table in last.tables.values())
        languages = {name: fates.get(KEPT, 0) for name, fates in counts.by_language.items()}
        found.append(_Survivors(shard.crawl, count, languages, next_stage(plan.pipeline, own)))
    return found


def _crawl_status(plan: Plan, name: str, survivors: list[_Survivors]) -> CrawlStatus:
    crawl, problems = plan.register[name], problems_of(plan.held.get(name, []))
    is_done = all(plan.is_committed(scrubbed, each) for each in plan.partitions(scrubbed, name))
    return CrawlStatus(
        name=name,
        kind=crawl.kind,
        files=crawl.files,
        records=plan.summary(extracted, name).received,
        documents=sum(each.documents for each in survivors if each.crawl == name and not each.waiting_for),
        state="held" if problems else "done" if is_done else "pending",
        problems=problems,
    )


def _stage_status(plan: Plan, stage: Stage, survivors: list[_Survivors]) -> StageStatus:
    manifests, partitions = plan.manifests(stage), plan.partitions(stage)
    counts = Counts.total(each.summary for each in manifests) if stage.per_document else Counts()
    every = plan.layout.partitions(stage.grain, dict.fromkeys(each.crawl or "" for each in partitions))
    empty = len(every) - len(partitions) if partitions else 0
    redactions = plan.summary(scrubbed).redactions if stage is scrubbed else {}
    return StageStatus(
        name=stage.name,
        partitions=len(partitions) + empty,
        committed=len(manifests) + empty,
        waiting=sum(each.documents for each in survivors if each.waiting_for is stage),
        rows_in=sum(counts.fates.values()),
        kept=counts.kept,
        reasons=largest(counts.fates),
        languages=counts.by_language,
        edits=largest(counts.edits | {f"redacted_{kind}": count for kind, count in redactions.items()}),
        cpu_seconds=round(sum(manifest.cpu_seconds for manifest in manifests), 2),
    )


def _gates(plan: Plan, stage: Stage, failures: list[Manifest]) -> list[GateStatus]:
    judged = [*plan.manifests(stage), *(failure for failure in failures if failure.stage == stage.name)]
    found = []
    for gate in stage.all_gates:
        results = [each.verdicts[gate.check_name].passed for each in judged if gate.check_name in each.verdicts]
        found.append(
            GateStatus(stage=gate.stage or stage.name, name=gate.name, passed=sum(results), failed=results.count(False))
        )
    return found


def _notices(plan: Plan) -> list[str]:
    notices = []
    if plan.is_outdated:
        notices.append("This home was built by another release of datapipe. `datapipe run` brings it up to date.")
    for crawl in plan.register.names:
        if gone := sorted(set(plan.summary(extracted, crawl).gone)):
            notices.append(
                f"{crawl}: {some_files(gone)} no longer exists, so what was extracted from it is kept as it is. "
                "Later changes to reading and extraction do not reach it."
            )
    unscored = {"quality": plan.summary(quality_scored).unscored, "toxicity": plan.summary(scrubbed).unscored}
    for score, counts in unscored.items():
        if counts:
            languages = [f"{language} ({count:,})" for language, count in largest(counts).items()]
            listed = ", ".join(languages[:8]) + (f" and {len(languages) - 8} more" if len(languages) > 8 else "")
            notices.append(f"Documents are kept unscored for {score}, as their language has no model: {listed}.")
    return notices


def some_files(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more files" if len(names) > 3 else "")


def _as_link(address: str) -> str:
    return address if "://" in address else Path(address).as_uri()
