from pathlib import Path

import dagster as dg
import pytest

from datapipe_assets.automation.build import build_definitions
from datapipe_assets.insight.status import status_of

GRAPH = Path(__file__).with_name("asset_graph.txt")


def test_the_asset_graph_is_as_recorded(pipeline):
    definitions = build_definitions(pipeline.home)
    dg.Definitions.validate_loadable(definitions)
    specs = definitions.resolve_all_asset_specs()
    lines = [
        " ".join([f"{spec.group_name}/{spec.key.path[0]} <-", *sorted(dep.asset_key.path[0] for dep in spec.deps)])
        for spec in specs
    ]
    assert sorted(lines) == GRAPH.read_text().splitlines()
    assert all(
        spec.description and (spec.group_name == "sources" or spec.metadata["dagster/column_schema"].columns)
        for spec in specs
    )


def test_column_lineage_names_real_columns(pipeline):
    plan = pipeline.plan
    origins = {
        (asset, name)
        for stage in plan.stages
        for column in stage.columns.values()
        for asset, names in column.made_from.items()
        for name in names
    }
    assert origins and all(name in plan.stage(asset).columns for asset, name in origins)


@pytest.fixture
def one_bad_shard(pipeline, demo_crawl, tmp_path):
    pipeline.add(demo_crawl, name="pages")
    (tmp_path / "bad.jsonl").write_text('{"text": "One."}\n' + "oops\n" * 300)
    return pipeline.add(tmp_path / "bad.jsonl", name="pages")


def test_a_failed_gate_stops_the_local_runner(one_bad_shard, datapipe):
    home = one_bad_shard.home.folder
    message = datapipe("run", "--home", home, fails=True).stderr.splitlines()[-1]
    assert "Gate bad_records" in message and "`bad.jsonl` (300)" in message and "gates.max_bad_records" in message
    status = datapipe.status(home)
    assert status["dataset"] is None and status["crawls"][0]["state"] == "held"
    datapipe("backfill", "pages", "--home", home, fails=True)
    one_bad_shard.recipe("gates.enabled = false")
    datapipe("backfill", "pages", "--home", home)
    assert datapipe.status(home)["dataset"]


@pytest.mark.parametrize(
    ("asset", "key"), [("duplicate_pairs", "000|pages"), ("tokenizer", None), ("packed_dataset", None)]
)
def test_a_failed_gate_stops_a_launch_of_only_a_downstream_asset(one_bad_shard, asset, key):
    one_bad_shard.run()
    job = build_definitions(one_bad_shard.home).resolve_implicit_global_asset_job_def()
    with dg.DagsterInstance.ephemeral() as instance:
        instance.add_dynamic_partitions("crawl", ["pages"])
        result = job.execute_in_process(
            instance=instance, asset_selection=[dg.AssetKey(asset)], partition_key=key, raise_on_error=False
        )
    (failure,) = result.get_step_failure_events()
    assert "Gate bad_records" in failure.step_failure_data.user_failure_data.description
    assert result.get_asset_materialization_events() == [] and status_of(one_bad_shard.plan).dataset is None
