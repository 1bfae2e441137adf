"""A real `datapipe ui`, and how what it shows differs from `datapipe status`."""

import json
import signal
import subprocess
import time
import urllib.request

import dagster as dg

from datapipe_assets.corpus import Corpus
from datapipe_assets.insight.status import status_of
from deploy.services import free_port, is_listening, wait_until

ASSETS = """{ assetNodes {
  assetKey { path }  staleStatus  partitionStats { numFailed numMaterialized numPartitions }
  assetMaterializations(limit: 1) { metadataEntries { ...Entries } }
  assetChecksOrError { ... on AssetChecks { checks { name executionForLatestMaterialization {
    status  evaluation { description severity metadataEntries { ...Entries } } } } } }
} }
fragment Entries on MetadataEntry {
  label ... on IntMetadataEntry { value: intRepr } ... on PathMetadataEntry { value: path }
}"""


class Ui:
    def __init__(self, datapipe, home, environment):
        self.datapipe, self.home, self.port = datapipe, home, free_port()
        self.url, self.environment = f"http://127.0.0.1:{self.port}", environment
        self.instance = dg.DagsterInstance.from_config(str(home.dagster_folder))

    def start(self):
        with (self.home.folder.parent / "ui.log").open("a") as log:
            options = {"env": self.environment, "stdout": log, "stderr": subprocess.STDOUT}
            self.process = self.datapipe.start("ui", "--port", self.port, "--home", self.home.folder, **options)
        wait_until(lambda: is_listening(self.port) or self.process.poll() is not None, "the UI", 300)
        return self

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(120)
        self.instance.dispose()

    def ask(self, query):
        body, headers = json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
        with urllib.request.urlopen(urllib.request.Request(f"{self.url}/graphql", body, headers)) as response:
            answer = json.load(response)
        assert "errors" not in answer, answer
        return answer["data"]

    def status(self):
        """What `status --json` prints."""
        return status_of(Corpus(self.home).view())

    def wait_for_agreement(self, seconds=120):
        deadline = time.monotonic() + seconds
        while (found := self.differences()) and time.monotonic() < deadline:
            time.sleep(2)
        assert found == []

    def sync(self, asset):
        """That of each of its partitions."""
        (node,) = self.ask(f'{{ assetNodes(assetKeys: [{{path: ["{asset}"]}}]) {{ staleStatusByPartition }} }}')[
            "assetNodes"
        ]
        return set(node["staleStatusByPartition"])

    def differences(self):
        status, found = self.status(), []
        nodes = {node["assetKey"]["path"][0]: node for node in self.ask(ASSETS)["assetNodes"]}

        def compare(what, shown, true):
            if shown != true:
                found.append(f"{what}: Dagster shows {shown}, and not {true}")

        compare("crawls", sorted(self.instance.get_dynamic_partitions("crawl")), [each.name for each in status.crawls])
        for stage in status.stages:
            node, is_whole = nodes[stage.name], 0 < stage.committed == stage.partitions
            checks = {
                each["name"]: each["executionForLatestMaterialization"] for each in node["assetChecksOrError"]["checks"]
            }
            whole = (checks["up_to_date"] or {}).get("evaluation") or {"metadataEntries": [], "description": ""}
            totals, problems = _values(whole), [each for each in status.problems if each.startswith(f"{stage.name} (")]
            compare(
                f"{stage.name}, up to date", (checks.pop("up_to_date") or {}).get("status") == "SUCCEEDED", is_whole
            )
            compare(f"{stage.name}, partitions", totals.get("partitions_up_to_date"), str(stage.committed))
            compare(f"{stage.name}, kept", totals.get("documents_kept", "0"), str(stage.kept))
            compare(f"{stage.name}, reasons", [each for each in problems if each in whole["description"]], problems)
            if (stats := node["partitionStats"]) and (problems or (status.is_current and not status.problems)):
                compare(f"{stage.name}, failed", bool(stats["numFailed"]), bool(problems))
                if is_whole:
                    compare(
                        f"{stage.name}, green",
                        (stats["numMaterialized"], stats["numPartitions"]),
                        (stage.committed,) * 2,
                    )
            if status.is_current and not status.problems:
                compare(f"{stage.name}, in sync", self.sync(stage.name) if stats else {node["staleStatus"]}, {"FRESH"})
            for gate in status.gates:
                name = gate.name if gate.stage == stage.name else f"{gate.stage}_{gate.name}"
                if name in checks and (gate.failed or gate.passed):
                    compare(
                        f"{stage.name}, {name}",
                        (checks[name] or {}).get("status"),
                        "FAILED" if gate.failed else "SUCCEEDED",
                    )
        dataset = nodes["packed_dataset"]
        compare("the dataset, in sync", dataset["staleStatus"] == "FRESH", status.is_current)
        if status.is_current:
            compare(
                "the dataset", [_values(each)["folder"] for each in dataset["assetMaterializations"]], [status.dataset]
            )
        return found


def _values(event):
    return {entry["label"]: entry.get("value") for entry in event["metadataEntries"]}
