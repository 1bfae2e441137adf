"""What each partition should hold under a recipe, and what it does hold."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from datapipe_assets.commit.crawls import Crawl, crawl_names, load_crawl
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.files import Files
from datapipe_assets.commit.manifest import Manifest, folder_of, load_record, scope_of
from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.takedowns import Takedown, load_takedowns
from datapipe_assets.errors import DatapipeError
from datapipe_assets.partitions.partition import Layout, Partition
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.model import ModelResource
from datapipe_assets.resources.object_store import ObjectStore

FAILED = ".failed.json"


class NotReady(DatapipeError):
    """An input is missing, outdated or has failed. Nothing is wrong with the stage that asked for it."""


def resource_key(kind: type) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind.__name__).lower()


def _shared(upstream: Stage, within: Partition) -> Partition:
    """Many partitions share one fan-in, such as all buckets of a crawl. This names it, so it is worked out once."""
    return Partition(**{name: getattr(within, name) for name in upstream.grain.value})


class Plan:
    """A view of the store at one moment: it remembers what it has read, so make a new one after any work."""

    def __init__(
        self,
        stages: Sequence[Stage],
        recipe: Recipe,
        layout: Layout,
        store: ObjectStore,
        resources: Mapping[str, object] | None = None,
    ) -> None:
        self.stages, self.recipe, self.layout, self.store = stages, recipe, layout, store
        self.files = Files(store)
        self._resources = resources or {}
        self._crawls: dict[str, Crawl] = {}
        self._listings: dict[str | None, set[str]] = {}
        self._methods: dict[Stage, str] = {}
        self._fingerprints: dict[tuple[Stage, Partition], str] = {}
        self._fan_ins: dict[tuple[Stage, Partition], str] = {}
        self._complete: dict[tuple[Stage, Partition], bool] = {}

    def stage(self, name: str) -> Stage:
        return next(stage for stage in self.stages if stage.name == name)

    def crawl(self, name: str) -> Crawl:
        if name not in self._crawls:
            if (crawl := load_crawl(self.store, name)) is None:
                raise NotReady(f"No crawl is called {name}. Add it with `datapipe run INPUT`.")
            self._crawls[name] = crawl
        return self._crawls[name]

    @cached_property
    def crawls(self) -> list[str]:
        names = crawl_names(self.store)
        return [name for name in names if not self.crawl(name).is_demo] or names

    @cached_property
    def takedowns(self) -> list[Takedown]:
        return load_takedowns(self.store)

    @cached_property
    def held(self) -> dict[str, list[Manifest]]:
        """The crawls that are kept out of the dataset, each with its failures."""
        return {name: failures for name in self.crawls if (failures := self.failures(name))}

    @cached_property
    def members(self) -> list[str]:
        """The dataset's crawls."""
        return [name for name in self.crawls if name not in self.held]

    def partitions(self, stage: Stage, within: Partition | None = None) -> list[Partition]:
        """All of a stage's partitions. With `within`, those that a downstream partition needs."""
        if within is None:
            return self.layout.partitions(stage.grain, self.crawls)
        fans_in = stage.grain.per_crawl and within.crawl is None
        return self.layout.partitions(stage.grain, self.members if fans_in else (), within)

    def model(self, kind: type[ModelResource]) -> ModelResource:
        found = self._resources.get(resource_key(kind))
        return found if isinstance(found, ModelResource) else kind()

    def model_checksums(self, stage: Stage) -> dict[str, str]:
        return {
            source: self.model(kind).locate(source).sha256
            for kind, sources in stage.models.items()
            for source in sources(self.recipe)
        }

    def load_models(self) -> None:
        """Fails by name, before any work, if a model is missing or corrupt."""
        for stage in self.stages:
            for kind, sources in stage.models.items():
                for source in sources(self.recipe):
                    self.model(kind).load(source)

    def fingerprint(self, stage: Stage, partition: Partition) -> str:
        if (stage, partition) not in self._fingerprints:
            kind = partition.crawl and self.crawl(partition.crawl).kind
            if stage.frozen:
                basis: object = all(self.crawl(name).is_demo for name in self.crawls)
            elif stage.identity:
                basis = stage.identity(self, partition)
            else:
                basis = [self._fan_in(upstream, partition) for upstream in stage.inputs]
            self._fingerprints[stage, partition] = digest(self.method(stage), partition, kind, basis)
        return self._fingerprints[stage, partition]

    def path(self, stage: Stage, partition: Partition, failed: bool = False) -> str:
        folder = folder_of("manifests", stage.name, partition)
        return f"{folder}/{self.fingerprint(stage, partition)}{FAILED if failed else '.json'}"

    def is_committed(self, stage: Stage, partition: Partition) -> bool:
        """Quick over many partitions: it lists each crawl's manifests once and reads none."""
        listing = self._listing(partition.crawl)
        return bool(listing) and self.path(stage, partition) in listing

    def has_failed(self, stage: Stage, partition: Partition) -> bool:
        is_listed = self.path(stage, partition, failed=True) in self._listing(partition.crawl)
        return is_listed and not self.is_committed(stage, partition)

    def has_inputs(self, upstream: Stage, within: Partition) -> bool:
        """Whether all that a downstream partition needs of this stage is committed."""
        shared = _shared(upstream, within)
        if (upstream, shared) not in self._complete:
            needed = self.partitions(upstream, shared)
            self._complete[upstream, shared] = all(self.is_committed(upstream, partition) for partition in needed)
        return self._complete[upstream, shared]

    def manifest(self, stage: Stage, partition: Partition, failed: bool = False) -> Manifest | None:
        """The partition's current commit, or with `failed` the record of its current failure."""
        return load_record(self.store, self.path(stage, partition, failed), Manifest)

    def manifests(self, stage: Stage, crawl: str | None = None) -> list[Manifest]:
        """The stage's current commits, of one crawl or of all."""
        partitions = self.partitions(stage, Partition(crawl) if crawl else None)
        found = (self.manifest(stage, each) for each in partitions if self.is_committed(stage, each))
        return [manifest for manifest in found if manifest]

    def verify_files(self) -> int:
        """Reads every current file, and counts the damaged ones, which are deleted so that they are made again."""
        manifests = (manifest for stage in self.stages for manifest in self.manifests(stage))
        return sum(not self.files.has_checksum(file) for manifest in manifests for file in manifest.files.values())

    def failures(self, crawl: str | None) -> list[Manifest]:
        """The current failures of a crawl's stages, or of the dataset's."""
        failed_in = {path.split("/")[2] for path in self._listing(crawl) if path.endswith(FAILED)}
        found = (
            self.manifest(stage, partition, failed=True)
            for stage in self.stages
            if stage.name in failed_in
            for partition in self.partitions(stage, Partition(crawl))
            if self.has_failed(stage, partition)
        )
        return [failure for failure in found if failure]

    def require(self, stage: Stage, within: Partition) -> list[Manifest]:
        """The commits of `stage` that a downstream partition needs: all present, current and passed."""
        if within.crawl is None and not self.members:
            problems = [problem for failures in self.held.values() for problem in failures[0].problems]
            raise NotReady(" ".join(["No crawl has passed its gates.", *problems[:3]]))
        manifests = []
        for partition in self.partitions(stage, within):
            if (manifest := self.manifest(stage, partition)) is None:
                failure = next(iter(self.failures(partition.crawl)), None)
                cause = failure.problems[0] if failure else "Materialize it first, or use `datapipe run`."
                raise NotReady(f"{stage.name} ({partition}) is missing, outdated or has failed. {cause}")
            manifests.append(manifest)
        return manifests

    def method(self, stage: Stage) -> str:
        """Names how the stage works under this recipe, whatever its input."""
        if stage not in self._methods:
            keys = [] if stage.frozen else [key for gate in stage.gates for key in gate.keys]
            bounds = {key: getattr(self.recipe.gates, key) for key in keys}
            checksums = list(self.model_checksums(stage).values())
            self._methods[stage] = digest(stage.name, stage.version, stage.settings(self.recipe), checksums, bounds)
        return self._methods[stage]

    def _fan_in(self, upstream: Stage, within: Partition) -> str:
        shared = _shared(upstream, within)
        if (upstream, shared) not in self._fan_ins:
            partitions = self.partitions(upstream, shared)
            if upstream.frozen:
                # Its fingerprint says nothing of what it was made from, so its result stands in.
                manifests = [self.manifest(upstream, partition) for partition in partitions]
                self._fan_ins[upstream, shared] = digest([manifest and manifest.content for manifest in manifests])
            else:
                self._fan_ins[upstream, shared] = digest([self.fingerprint(upstream, each) for each in partitions])
        return self._fan_ins[upstream, shared]

    def _listing(self, crawl: str | None) -> set[str]:
        if crawl not in self._listings:
            self._listings[crawl] = set(self.store.list(scope_of("manifests", crawl)))
        return self._listings[crawl]
