import os
import subprocess
import sys
from pathlib import Path
from typing import ClassVar

import dagster as dg
import polars as pl
import pytest

from datapipe_assets import build_definitions
from datapipe_assets.graph.resources import Documents
from datapipe_assets.maintenance.takedown import new_takedown, request_takedown
from datapipe_assets.resources.language import LanguageModel
from datapipe_assets.resources.object_store import ObjectStore
from tests.automation.daemon import Daemon, cause
from tests.samples import ENGLISH

ROOT = Path(__file__).parents[2]
STEP = '''
import dagster as dg
import polars as pl
from datapipe_assets import step
from datapipe_assets.commit.work import Work

class Ruler(dg.ConfigurableResource):
    """Measures."""
    folder: str

    def setup_for_execution(self, context):
        with open(f"{self.folder}/log", "a") as file:
            file.write("set up\\n")

@step(needs=["text"])
def length(documents, ruler: Ruler):
    """Counts characters."""
    Work.log.warning("Measuring.")
    return documents.select(length=pl.col("text").str.len_chars())
'''


def test_the_graph_has_the_real_edges_and_everything_is_described(pipeline, monkeypatch):
    monkeypatch.setenv("DATAPIPE_PAGES_URL", "https://pages.example/")
    definitions, stages = build_definitions(pipeline.home.folder), pipeline.corpus.pipeline
    repository, specs = definitions.get_repository_def(), definitions.resolve_all_asset_specs()
    by_name = {spec.key.path[0]: spec for spec in specs}
    for stage in stages.stages:
        spec = by_name[stage.name]
        parents = {dep.asset_key.path[0] for dep in spec.deps} - {"web_archives", "other_sources", "recipe_and_crawls"}
        assert parents <= {each.name for each in stages.upstream[stage]}
        assert stages.with_ancestors(stages[name] for name in parents) == stages.with_ancestors([stage]) - {stage}
        assert not (stage.grain.value and parents) or any(stages[name].grain.value for name in parents)
        assert spec.metadata["corpus_report"].value == "https://pages.example/"
        for sources in spec.metadata["dagster/column_lineage"].deps_by_column.values():
            assert all(each.column_name in stages[each.asset_key.path[0]].all_columns for each in sources)
    jobs = [job for job in repository.get_all_jobs() if not job.name.startswith("__")]
    described = [*specs, *jobs, *repository.sensor_defs, *repository.schedule_defs, *definitions.resources.values()]
    assert [each for each in described if not each.description] == []


def test_importing_makes_no_home_and_minds_no_module_of_the_users(tmp_path):
    for name in ("resources", "partitions"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    code = "from datapipe_assets.definitions import defs; defs.validate_loadable(defs)"
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "DATAPIPE_HOME": ""}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["partitions.py", "resources.py"]


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ('automation.backfill_cron = "every night"', "`automation.backfill_cron`"),
        ('automation.backfill_cron = "0 3 30 2 *"', "`automation.backfill_cron`"),
        ("[quality", "not valid TOML"),
        ('language.model = "missing.bin"', "missing.bin cannot be read"),
        ('[[steps]]\nuse = "exits.py:mine"', "cannot be loaded"),
    ],
)
def test_a_mistake_is_shown_and_takes_nothing_down(pipeline, instance, recipe, message):
    (pipeline.home.folder / "exits.py").write_text("raise SystemExit(3)")
    daemon = Daemon(pipeline.recipe(recipe).home, instance)
    assert message in daemon.tick("mirror_store").skip_message
    shown = daemon.check("recipe_and_crawls", "in_force")
    assert not shown.passed and message in shown.description


@pytest.mark.parametrize("name", ["input", "tokenize", "longueur_é"])
def test_no_name_of_a_step_takes_the_definitions_down(pipeline, name):
    (pipeline.home.folder / "mine.py").write_text(STEP)
    pipeline.recipe(f'[[steps]]\nuse = "mine.py:length"\nname = "{name}"\nruler.folder = ""')
    assets = build_definitions(pipeline.home).get_repository_def().asset_graph
    assert assets.has(dg.AssetKey("extracted")) and (assets.has(dg.AssetKey(name)) or name != "tokenize")


def test_a_failed_gate_stops_an_asset_however_it_is_launched(pipeline, daemon):
    (pipeline.folder / "bad.jsonl").write_text('{"text": "One."}\n' + "oops\n" * 300)
    pipeline.add_rows("web", ENGLISH[:3]).add(pipeline.folder / "bad.jsonl", name="web")
    daemon.instance.add_dynamic_partitions("crawl", ["web"])
    for asset, key in [
        ("packed_dataset", None),
        ("tokenizer", None),
        ("duplicate_pairs", "000|web"),
        ("mixture", "web|000"),
    ]:
        assert "Gate bad_records" in cause(daemon.materialize(asset, key=key))
    assert daemon.status.dataset is None and not pipeline.manifests("duplicate_pairs")


def test_a_partition_without_files_succeeds_and_one_added_by_hand_gets_advice(pipeline, daemon):
    pipeline.add_rows("web", ENGLISH[:3])
    daemon.instance.add_dynamic_partitions("crawl", ["typed"])
    daemon.mirror()
    assert daemon.partitions("mixture") == {
        "web|000": None,
        "web|001": "MATERIALIZED",
        "typed|000": None,
        "typed|001": None,
    }
    assert "landing/typed/" in daemon.check("recipe_and_crawls", "in_force").description
    for asset, key in [("scrubbed", "web|001"), ("crawl_manifest", "typed"), ("extracted", "typed|000")]:
        assert daemon.materialize(asset, key=key).success
    assert not pipeline.manifests("extracted")
    assert len(daemon.launch("extract_and_filter", partition_key="web|001").get_asset_materialization_events()) > 5


def test_a_step_is_an_asset_and_a_user_adds_one_downstream(pipeline, instance):
    @dg.asset(deps=["packed_dataset"])
    def longest(documents: dg.ResourceParam[Documents], object_store: dg.ResourceParam[ObjectStore]) -> None:
        object_store.put("longest", str(documents.scan().select(pl.max("length")).collect().item()).encode())

    (pipeline.home.folder / "mine.py").write_text(STEP)
    pipeline.recipe(f'[[steps]]\nuse = "mine.py:length"\nruler.folder = "{pipeline.folder}"')
    daemon = Daemon(pipeline.add_rows("web", ENGLISH[:4], files=2).home, instance)
    daemon.definitions = dg.Definitions.merge(daemon.definitions, dg.Definitions(assets=[longest]))
    instance.add_dynamic_partitions("crawl", ["web"])
    assert "ruler" in daemon.definitions.resolve_assets_def("length").required_resource_keys
    for key in ("web|000", "web|001"):
        result = daemon.launch("extract_and_filter", partition_key=key)
        assert [entry.step_key for entry in instance.all_logs(result.run_id) if entry.user_message == "Measuring."] == [
            "make_length"
        ]
    assert daemon.check("length", "counts_add_up").passed
    assert [column.name for column in daemon.metadata("length")["dagster/column_schema"].columns] == ["id", "length"]
    assert daemon.materialize("packed_dataset", "longest").success
    assert int(pipeline.corpus.store.get("longest")) == pipeline.documents()["length"].max() > 0
    assert (pipeline.folder / "log").read_text() == "set up\n"


class CountingModel(LanguageModel):
    loads: ClassVar = []

    def load(self, source):
        self.loads.append(source)
        return super().load(source)


def test_given_resources_reach_sensors_and_overridden_ones_reach_jobs(pipeline, instance):
    pipeline.resources = {
        "object_store": ObjectStore(url=str(pipeline.folder / "other")),
        "language_model": CountingModel(),
    }
    pipeline.add_rows("web", ENGLISH[:4])
    assert Daemon(pipeline.home, instance).launch("backfill", resources=pipeline.resources).success
    assert pipeline.resources["language_model"].loads and len(pipeline.texts()) == 4

    request_takedown(pipeline.corpus.store, new_takedown(["web-0.example"]))
    daemon = Daemon(pipeline.home, instance, pipeline.resources)
    assert daemon.settle() and len(pipeline.texts()) == 3 and pipeline.corpus.store.list("purges")
    assert daemon.status.is_current and not list(Path(pipeline.home.store_url).rglob("*.json"))
