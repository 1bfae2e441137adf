"""Failures as Dagster is told them. An exception's message may quote a document, which a takedown could not remove."""

import re

from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.insight.status import problems_of

_FRAMES = r'(?:  File ".*", line \d+, in .*\n(?:    .*\n)*)*'
_STEP_ERROR = re.compile(
    rf"(?P<code>raised an error\.\nTraceback.*\n{_FRAMES})(?P<kind>[\w.]*)(?:: )?(?P<message>(?s:.*))"
)
_UNFORESEEN_ERROR = re.compile(r"\b([A-Z]\w+): .*( \(at \w+\.py, line \d+\))")
_INSTEAD = "(`datapipe status` gives the error's message)"


def problems_without_quotes(failures: list[Manifest]) -> list[str]:
    errors = (
        each.error and each.error.model_copy(update={"message": without_quotes(each.error.message)})
        for each in failures
    )
    return problems_of([each.model_copy(update={"error": error}) for each, error in zip(failures, errors, strict=True)])


def without_quotes(problem: str) -> str:
    """A step's message stays if it stands in the step's code."""
    if (error := _STEP_ERROR.search(problem)) and error["message"] not in error["code"]:
        return f"{problem[: error.end('kind')]} {_INSTEAD}"
    return _UNFORESEEN_ERROR.sub(rf"\1\2 {_INSTEAD}", problem)
