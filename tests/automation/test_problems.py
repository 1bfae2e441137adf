import ast

import pytest

from datapipe_assets.errors import describe
from datapipe_assets.graph.problems import without_quotes
from datapipe_assets.steps.running import user_traceback

DOCUMENT = "The quoted page\nValueError: goes on"


def raising(work):
    try:
        work(DOCUMENT)
    except Exception as error:
        return error


@pytest.mark.parametrize("work", [int, ast.parse, {}.pop, lambda text: getattr(ast, text)])
def test_no_exception_quotes_a_document(work):
    error = raising(work)
    for problem in (
        f"The step mine raised an error.\n{user_traceback(error)}",
        f"{describe(error)} (at rows.py, line 3)",
    ):
        shown = without_quotes(f"mine (web, shard 0): On documents from /a.warc: {problem}")
        assert "quoted page" not in shown and "goes on" not in shown and "/a.warc" in shown


def test_a_message_from_the_steps_own_code_stays():
    def work(text):
        raise ValueError("The model is asleep.")

    problem = f"The step mine raised an error.\n{user_traceback(raising(work))}"
    assert without_quotes(problem) == problem and problem.endswith("ValueError: The model is asleep.")
