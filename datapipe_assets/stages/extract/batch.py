"""Takes a batch of pages through steps. A page that one step refuses skips the rest."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from datapipe_assets.stages.extract.fates import Refused
from datapipe_assets.stages.extract.isolation import isolated

Value = TypeVar("Value")
Result = TypeVar("Result")


class Batch:
    """Steps take and give values by page number, and leave out the pages that they refuse."""

    def __init__(self) -> None:
        self.fates: dict[int, str] = {}

    def here(self, step: Callable[[Value], Result], values: Mapping[int, Value]) -> dict[int, Result]:
        results = {}
        for number, value in values.items():
            try:
                results[number] = step(value)
            except Refused as refusal:
                self.fates[number] = refusal.fate
        return results

    def apart(self, step: Callable[..., Result], calls: Mapping[int, tuple]) -> dict[int, Result]:
        """In the child process, where a crash or an endless loop does no harm."""
        results = {}
        for number, result in zip(calls, isolated(step, list(calls.values())), strict=True):
            if isinstance(result, Refused):
                self.fates[number] = result.fate
            else:
                results[number] = result
        return results
