"""The report of the home as it stands or of a stored version, and the difference between two versions."""

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.dataset import named_version
from datapipe_assets.insight.diff import compare
from datapipe_assets.insight.query import Text
from datapipe_assets.pages.responses import page, parse
from datapipe_assets.pages.snapshot import snapshot_for


class Which(BaseModel, extra="forbid"):
    version: Text = ""


class Pair(BaseModel, extra="forbid"):
    old: Text = ""
    new: Text = ""


def show(request: Request) -> Response:
    name, snapshot = parse(Which, request.query_params.multi_items()).version, snapshot_for(request)
    version = named_version(snapshot.versions, name) if name else snapshot.version
    shared = {"snapshot": snapshot, "versions": snapshot.versions, "shown": version}
    if version == snapshot.version:
        return page(request, "served_report.html", "Report", facts=snapshot.facts, is_linked=True, **shared)
    assert version
    if (facts := snapshot.stored_facts(version)) is None:
        return page(request, "bare_version.html", "Report", description=version.description, **shared)
    facts.census.samples = {}  # One of them may have been taken down since.
    return page(request, "served_report.html", "Report", facts=facts, **shared)


def compare_versions(request: Request) -> Response:
    pair, snapshot = parse(Pair, request.query_params.multi_items()), snapshot_for(request)
    if len(versions := snapshot.versions) < 2 and not (pair.old and pair.new):
        raise DatapipeError("There is nothing to compare until the home holds two dataset versions.")
    new = named_version(versions, pair.new) if pair.new else snapshot.version or versions[-1]
    old = named_version(versions, pair.old) if pair.old else [each for each in versions if each != new][-1]
    found = compare(snapshot.records, old, new)
    return page(request, "diff.html", "Report", snapshot=snapshot, versions=versions, old=old, new=new, diff=found)
