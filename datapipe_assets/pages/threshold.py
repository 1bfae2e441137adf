"""Try a threshold out."""

from pydantic import BaseModel, FiniteFloat, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.effect import can_decide_again
from datapipe_assets.insight.query import Text
from datapipe_assets.insight.thresholds import Threshold, effect_at, recipe_lines, spread_of
from datapipe_assets.pages.responses import page, parse, reason_of
from datapipe_assets.pages.snapshot import Snapshot, snapshot_for
from datapipe_assets.report.charts import Distribution

_LARGEST_WHOLE_NUMBER = 2**53


class Parameters(BaseModel, extra="forbid"):
    stage: Text = ""
    key: Text = ""
    value: FiniteFloat | None = None


def show(request: Request) -> Response:
    given, snapshot = parse(Parameters, request.query_params.multi_items()), snapshot_for(request)
    records, plan, threshold = snapshot.records, snapshot.plan, _chosen(snapshot, given)
    shared = {"snapshot": snapshot, "stage": threshold.step.name if threshold else given.stage, "threshold": threshold}
    if threshold is None:
        return page(request, "threshold.html", "Thresholds", **shared)
    value, effect = given.value, None
    if value is not None and value.is_integer() and abs(value) < _LARGEST_WHOLE_NUMBER:
        value = int(value)
    try:
        lines = recipe_lines(plan, threshold, value) if value is not None else ""
    except ValidationError as error:
        raise DatapipeError(f"{threshold.name} cannot be {value}: {reason_of(error)}.") from None
    if value is not None and can_decide_again(plan, threshold.step):
        effect = effect_at(records, threshold, value)
    histogram, kept, dropped = spread_of(records, threshold)
    distribution = Distribution(
        stage=threshold.step.name,
        signal=threshold.signal,
        edges=histogram.edges.tolist(),
        is_log=histogram.log,
        kept=kept,
        dropped=dropped,
        threshold=threshold.value if threshold.is_bound else None,
    )
    judged = next(each for each in snapshot.status.stages if each.name == threshold.step.name)
    ahead = snapshot.status.stages[: snapshot.status.stages.index(judged) + 1]
    return page(
        request,
        "threshold.html",
        "Thresholds",
        value=value,
        lines=lines,
        effect=effect,
        distribution=distribution,
        unmeasured=sum(each.waiting for each in ahead),
        scale=len(records.chunks) / (len(records.spread()) or 1) or 1,
        **shared,
    )


def _chosen(snapshot: Snapshot, given: Parameters) -> Threshold | None:
    """None for a stage that has no threshold to move."""
    if given.stage and given.stage not in (stages := [each.name for each in snapshot.plan.pipeline.stages]):
        raise DatapipeError(f"No stage is called “{given.stage}”. There are: {', '.join(stages)}.")
    if not given.key:
        own = [each for each in snapshot.thresholds if given.stage in ("", each.step.name)]
        return min(own, key=lambda each: each.name != "rules.min_words", default=None) if given.stage else own[0]
    if found := next((each for each in snapshot.thresholds if each.name == given.key), None):
        return found
    raise DatapipeError(f"“{given.key}” is no threshold that can be tried out on the stored signals.")
