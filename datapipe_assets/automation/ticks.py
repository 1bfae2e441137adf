"""What all sensors share."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import dagster as dg
from pydantic import BaseModel, ValidationError

from datapipe_assets.corpus import Corpus
from datapipe_assets.errors import DatapipeError
from datapipe_assets.resources.errors import ResourceError

Memory = TypeVar("Memory", bound=BaseModel)
Evaluation = Callable[[dg.SensorEvaluationContext, Corpus], list[dg.RunRequest] | str]


def sensor(seconds: int, **options: Any) -> Callable[[Evaluation], dg.SensorDefinition]:
    """The function returns its run requests, or what the tick should say. A mistake in the recipe is said too."""

    def declare(function: Evaluation) -> dg.SensorDefinition:
        @dg.sensor(
            name=function.__name__,
            description=inspect.getdoc(function),
            minimum_interval_seconds=seconds,
            default_status=dg.DefaultSensorStatus.RUNNING,
            **options,
        )
        def evaluate(context: dg.SensorEvaluationContext, corpus: dg.ResourceParam[Corpus]) -> Any:
            try:
                result = function(context, corpus)
            except (DatapipeError, ResourceError) as error:
                result = str(error)
            return dg.SkipReason(result) if isinstance(result, str) else result

        return evaluate

    return declare


def is_preview(context: dg.SensorEvaluationContext) -> bool:
    """A preview must change nothing. It looks like a sensor's very first tick, so that changes nothing either."""
    return context.last_tick_completion_time is None


def recall(context: dg.SensorEvaluationContext, kind: type[Memory]) -> Memory:
    """What the cursor holds. Anyone can edit or clear it, so nothing is lost without it."""
    with suppress(ValidationError):
        return kind.model_validate_json(context.cursor or "{}")
    return kind()
