import os

import pytest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.stages.extract.fates import MAX_PARSER_MEMORY, Refused
from datapipe_assets.stages.extract.isolation import isolated


@pytest.mark.parametrize(
    ("code", "fate"),
    [
        ("__import__('os').abort()", "parser_crashed"),
        ("1 / 0", "parser_crashed"),
        (f"len(bytearray({2 * MAX_PARSER_MEMORY}))", "parser_crashed"),
        ("sum(range(10**15))", "parser_timeout"),
    ],
)
def test_a_fault_costs_only_its_own_call(code, fate):
    before, refusal, after = isolated(eval, [("1",), (code,), ("3",)], cpu_seconds=0.3)
    assert (before, after) == (1, 3)
    assert isinstance(refusal, Refused)
    assert refusal.fate == fate


def test_one_child_serves_call_after_call():
    assert isolated(os.getpid, [()]) == isolated(os.getpid, [()]) != [os.getpid()]


def test_a_missing_library_is_an_error_and_not_a_fate():
    with pytest.raises(DatapipeError, match="no_such_parser"):
        isolated(__import__, [("no_such_parser",)])
