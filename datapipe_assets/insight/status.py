"""The state of a home at a glance, from manifests alone."""

from typing import Literal

from pydantic import BaseModel

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.commit.manifest import Manifest, folder_of, load_record
from datapipe_assets.commit.plan import FAILED, Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.tally import add_up, count_of, largest
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Partition


class CrawlStatus(BaseModel):
    name: str
    kind: str
    files: int
    records: int
    state: Literal["done", "pending", "held"]
    problems: list[str]


class StageStatus(BaseModel):
    name: str
    partitions: int
    committed: int
    rows_in: int
    kept: int
    reasons: dict[str, int]
    languages: dict[str, dict[str, int]]
    """The fates in each language."""
    cpu_seconds: float


class GateStatus(BaseModel):
    stage: str
    name: str
    passed: int
    failed: int


class Status(BaseModel):
    dataset: str | None
    """The newest dataset's folder."""
    is_current: bool
    """Whether that dataset follows from the present recipe and crawls."""
    report: str | None
    documents: int
    crawls: list[CrawlStatus]
    stages: list[StageStatus]
    gates: list[GateStatus]
    problems: list[str]


def status_of(plan: Plan) -> Status:
    commits = {stage: plan.manifests(stage) for stage in plan.stages}
    failures = [*(failure for held in plan.held.values() for failure in held), *plan.failures(None)]
    stages = [_stage_status(plan, stage, manifests) for stage, manifests in commits.items()]
    dataset, report = newest(plan, "packed_dataset"), newest(plan, "dataset_report")
    return Status(
        dataset=dataset.notes["folder"] if dataset else None,
        is_current=any(stage.name == "packed_dataset" and stage.committed for stage in stages),
        report=report.notes["report"] if report else None,
        documents=next((stage.kept for stage in stages if stage.name == "mixture"), 0),
        crawls=[_crawl_status(plan, name, commits[extracted]) for name in plan.crawls],
        stages=stages,
        gates=[gate for stage, manifests in commits.items() for gate in _gates(stage, [*manifests, *failures])],
        problems=[problem for failure in failures for problem in failure.problems],
    )


def newest(plan: Plan, name: str) -> Manifest | None:
    """An unpartitioned stage's current commit, or else its latest."""
    if current := [manifest for stage in plan.stages if stage.name == name for manifest in plan.manifests(stage)]:
        return current[0]
    paths = [path for path in plan.store.list(folder_of("manifests", name, Partition())) if not path.endswith(FAILED)]
    manifests = filter(None, (load_record(plan.store, path, Manifest) for path in paths))
    return max(manifests, key=lambda manifest: manifest.finished, default=None)


def _crawl_status(plan: Plan, name: str, extractions: list[Manifest]) -> CrawlStatus:
    crawl = plan.crawl(name)
    problems = [problem for failure in plan.held.get(name, ()) for problem in failure.problems]
    done = all(plan.has_inputs(stage, Partition(name)) for stage in plan.stages if stage.grain.per_crawl)
    return CrawlStatus(
        name=name,
        kind=crawl.kind,
        files=crawl.files,
        records=int(sum(count_of(each.tally, "documents", "in") for each in extractions if each.crawl == name)),
        state="held" if problems else "done" if done else "pending",
        problems=problems,
    )


def _stage_status(plan: Plan, stage: Stage, manifests: list[Manifest]) -> StageStatus:
    tally = add_up(manifest.tally for manifest in manifests)
    by_language = {name.removeprefix("fates:"): counts for name, counts in tally.items() if name.startswith("fates:")}
    return StageStatus.model_validate(
        {
            "name": stage.name,
            "partitions": len(plan.partitions(stage)),
            "committed": len(manifests),
            "rows_in": count_of(tally, "fates"),
            "kept": count_of(tally, "fates", KEPT),
            "reasons": dict(largest(tally, "fates")),
            "languages": by_language,
            "cpu_seconds": round(sum(manifest.cpu_seconds for manifest in manifests), 2),
        }
    )


def _gates(stage: Stage, manifests: list[Manifest]) -> list[GateStatus]:
    own = [manifest.verdicts for manifest in manifests if manifest.stage == stage.name]
    results = {gate.name: [each[gate.name].passed for each in own if gate.name in each] for gate in stage.gates}
    return [
        GateStatus(stage=stage.name, name=name, passed=sum(passed), failed=len(passed) - sum(passed))
        for name, passed in results.items()
    ]
