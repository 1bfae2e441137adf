"""What each partition should hold under a recipe, and what it does hold."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from datapipe_assets.commit.arguments import Arguments
from datapipe_assets.commit.catalog import Catalog, Entry
from datapipe_assets.commit.crawls import Register
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.files import Files
from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.pipeline import Pipeline
from datapipe_assets.commit.stage import S, Stage
from datapipe_assets.errors import NotReady
from datapipe_assets.partitions.partition import Grain, Partition


class Commits(NamedTuple):
    """All the commits of one stage in one crawl, or in none, that a later partition needs."""

    crawl: str | None
    content: str
    paths: tuple[str, ...]


Inputs = Mapping[str, list[Commits]]
"""By the name of the upstream stage."""


class Plan:
    """A view of the store at one moment. It remembers what it has worked out, so make a new one after any work.

    A partition's fingerprint covers its code, its arguments and the content of its inputs. So it has none until those
    are committed, and it is not made again if they come out the same.
    """

    def __init__(self, pipeline: Pipeline, arguments: Arguments, register: Register, catalog: Catalog) -> None:
        self.pipeline, self.arguments, self.register, self.catalog = pipeline, arguments, register, catalog
        self.store, self.layout, self.recipe = register.store, register.layout, arguments.recipe
        self.files = Files(self.store)
        self._given: dict[tuple[str, Partition], list[Commits]] = {}
        self._fingerprints: dict[tuple[Stage, Partition], str] = {}
        self._commits: dict[tuple[Stage, Partition, str | None], list[Commits]] = {}

    is_outdated = False
    """Whether it shows the home as an earlier release of datapipe built it."""

    def again(self) -> "Plan":
        """A new plan that knows what the catalog has been told since, without listing the store anew."""
        return type(self)(self.pipeline, self.arguments, self.register, self.catalog)

    def assume(self, partition: Partition, inputs: Inputs) -> None:
        """Takes a task's inputs as its launcher found them, which spares a worker the rest of the home."""
        self._given |= {(name, partition): commits for name, commits in inputs.items()}

    @cached_property
    def held(self) -> dict[str, list[Manifest]]:
        """The crawls that are kept out of the dataset, each with its failures."""
        own = [stage for stage in self.pipeline.stages if not self.pipeline.spans_crawls[stage]]
        return {crawl: found for crawl in self.register.names if (found := self._failures(own, crawl))}

    @cached_property
    def members(self) -> list[str]:
        """The dataset's crawls."""
        return [name for name in self.register.names if name not in self.held]

    def failures(self) -> list[Manifest]:
        """Those that hold a crawl, and then those that hold the dataset."""
        spanning = [stage for stage in self.pipeline.stages if self.pipeline.spans_crawls[stage]]
        return [*(failure for held in self.held.values() for failure in held), *self._failures(spanning, None)]

    def partitions(self, stage: Stage, crawl: str | None = None) -> list[Partition]:
        """Of one crawl or of all, without the shards that have no input file."""
        crawls = self.members if self.pipeline.spans_crawls[stage] else self.register.names
        if not stage.grain.per_crawl:
            return self.layout.partitions(stage.grain, ()) if crawls else []
        return [each for name in crawls if crawl in (None, name) for each in self._within(stage, Partition(name))]

    def fingerprint(self, stage: Stage, partition: Partition) -> str | None:
        if (stage, partition) not in self._fingerprints:
            if stage.frozen:
                return self._fingerprints.setdefault((stage, partition), stage.frozen(self))
            if (inputs := self.inputs(stage, partition)) is None:
                return None
            read = (each for upstream in self.pipeline.inputs[stage] for each in inputs[upstream.name])
            contents = [(each.crawl, each.content) for each in read]
            kind = partition.crawl and self.register[partition.crawl].kind
            self._fingerprints[stage, partition] = digest(
                self.arguments.method(stage), partition, kind, contents, self.external(stage, partition)
            )
        return self._fingerprints[stage, partition]

    def external(self, stage: Stage, partition: Partition) -> Any:
        return stage.external(self, partition) if stage.external else None

    def inputs(self, stage: Stage, partition: Partition) -> Inputs | None:
        """None unless they are all committed."""
        found = {}
        for upstream in self.pipeline.upstream[stage]:
            if (commits := self.commits(upstream, partition)) is None:
                return None
            found[upstream.name] = commits
        return found

    def commits(self, upstream: Stage, within: Partition) -> list[Commits] | None:
        """All that a later partition needs of a stage, or None if any of it is missing, outdated or has failed."""
        if (upstream.name, within) in self._given:
            return self._given[upstream.name, within]
        # Many partitions have the same needs, such as all buckets of a crawl.
        shared = Partition(**{name: getattr(within, name) for name in upstream.grain.value})
        key = upstream, shared, within.crawl if upstream.by_crawl else None
        if key not in self._commits:
            spans = upstream.grain.per_crawl and within.crawl is None
            scopes = [shared._replace(crawl=name) for name in self.members] if spans else [shared]
            found = []
            for scope in scopes:
                if (own := self._commits_in(upstream, scope, key[2])) is None:
                    return None
                found.append(own)
            if not found:
                return None
            self._commits[key] = found
        return self._commits[key]

    def entry(self, stage: Stage, partition: Partition) -> Entry | None:
        """The partition's current commit or failure."""
        fingerprint = self.fingerprint(stage, partition)
        return self.catalog.find(stage.name, partition, fingerprint) if fingerprint else None

    def is_committed(self, stage: Stage, partition: Partition) -> bool:
        return (entry := self.entry(stage, partition)) is not None and not entry.has_failed

    def manifest(self, stage: Stage, partition: Partition) -> Manifest | None:
        """The partition's current commit."""
        entry = self.entry(stage, partition)
        return self.catalog.load(entry.path) if entry and not entry.has_failed else None

    def manifests(self, stage: Stage, crawl: str | None = None) -> list[Manifest]:
        return [found for each in self.partitions(stage, crawl) if (found := self.manifest(stage, each))]

    def summary(self, stage: Stage[S], crawl: str | None = None) -> S:
        """The total over the stage's current commits."""
        return stage.summary.total(manifest.summary for manifest in self.manifests(stage, crawl))

    def require(self, stage: Stage) -> list[Manifest]:
        """All the commits of a stage that the dataset rests on. Raises NotReady unless they are all there."""
        if (commits := self.commits(stage, Partition())) is None:
            raise self.not_ready([stage], Partition())
        return [manifest for each in commits for manifest in self.catalog.load_all(each.paths)]

    def not_ready(self, needed: list[Stage], within: Partition) -> NotReady:
        """Says which partition is the first to be missing, and why."""
        failures = self.held.get(within.crawl or "") or self.failures()
        cause = failures[0].problems[0] if failures else "Materialize it first, or use `datapipe run`."
        if within.crawl not in self.members and (within.crawl or not self.members):
            return NotReady(f"{within.crawl} is held. {cause}" if within.crawl else f"No crawl has passed. {cause}")
        ancestors = self.pipeline.with_ancestors(needed)
        for stage in filter(ancestors.__contains__, self.pipeline.stages):
            for partition in self.partitions(stage, within.crawl):
                if partition.crawl not in self.held and not self.is_committed(stage, partition):
                    return NotReady(f"{stage.name} ({partition}) is missing, outdated or has failed. {cause}")
        return NotReady(cause)

    def _within(self, stage: Stage, scope: Partition) -> list[Partition]:
        every = self.layout.partitions(stage.grain, (), scope)
        if stage.grain is not Grain.SHARD:
            return every
        filled = self.register[scope.crawl or ""].shard_marks
        return [partition for partition in every if partition.shard in filled]

    def _commits_in(self, stage: Stage, scope: Partition, addressed_to: str | None) -> Commits | None:
        entries = []
        for partition in self._within(stage, scope):
            if (entry := self.entry(stage, partition)) is None or entry.has_failed:
                return None
            entries.append(entry)
        contents = [
            self.catalog.load(each.path).content_for(addressed_to) if addressed_to else each.content for each in entries
        ]
        return Commits(scope.crawl, digest(contents), tuple(entry.path for entry in entries))

    def _failures(self, stages: list[Stage], crawl: str | None) -> list[Manifest]:
        entries = (self.entry(stage, partition) for stage in stages for partition in self.partitions(stage, crawl))
        return [self.catalog.load(entry.path) for entry in entries if entry and entry.has_failed]
