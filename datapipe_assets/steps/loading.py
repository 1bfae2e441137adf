"""Puts a recipe's `[[steps]]` among the built-in filters."""

import difflib
import inspect
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from datapipe_assets.commit.stage import Stage
from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.steps import StepEntry
from datapipe_assets.steps.running import user_traceback
from datapipe_assets.steps.step import Step
from datapipe_assets.steps.user_code import UserCode, load


def with_steps(filters: Sequence[Stage], entries: Sequence[StepEntry]) -> list[Stage]:
    """Steps that follow the same stage run in the recipe's order."""
    followers: dict[str, list[Step]] = {}
    steps = [_load_step(entry) for entry in entries]
    known = [stage.name for stage in [*filters, *steps]]
    if repeated := [name for name in known if known.count(name) > 1]:
        raise DatapipeError(f"Two stages are called {repeated[0]}. Give the step another `name` in the recipe.")
    for entry, step in zip(entries, steps, strict=True):
        followers.setdefault(entry.after or filters[-1].name, []).append(step)

    def with_followers(stage: Stage) -> list[Stage]:
        return [stage, *(each for step in followers.pop(stage.name, []) for each in with_followers(step))]

    ordered = [each for stage in filters for each in with_followers(stage)]
    for after, (step, *_) in followers.items():
        raise DatapipeError(
            f"The step {step.name} cannot come after {after}. Steps run before deduplication and redaction, "
            f"after one of: {', '.join(stage.name for stage in ordered)}."
        )
    return ordered


def _load_step(entry: StepEntry) -> Step:
    try:
        found, file = load(entry.use, Path(entry.relative_to))
    except FileNotFoundError as error:
        raise DatapipeError(f"The step {entry.use} cannot be loaded: {error.filename} does not exist.") from None
    except (Exception, SystemExit) as error:
        raise DatapipeError(f"The step {entry.use} cannot be loaded.\n{user_traceback(error)}") from None
    if not isinstance(found, Step):
        raise DatapipeError(f"{entry.use} is no step. Decorate the function with `@datapipe_assets.step(needs=[...])`.")
    parameters = [name for each in found.functions for name in list(inspect.signature(each).parameters)[1:]]
    for key in set(entry.model_extra or ()) - set(parameters):
        nearest = "".join(f" The nearest is `{each}`." for each in difflib.get_close_matches(key, parameters, 1, 0))
        raise DatapipeError(f"The step {entry.use} has no parameter `{key}`.{nearest}")
    code = UserCode(file, entry.use.rpartition(":")[2]).digest
    return replace(found, name=entry.name or found.name, entry=entry, user_code=code)
