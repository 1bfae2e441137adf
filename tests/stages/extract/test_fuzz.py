import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.stages.extract.fuzz import fuzz

READ_PAST_THE_END = """
import numpy as np
from datapipe_assets.stages.extract.scan import parser
from datapipe_assets.stages.extract.scan.nodes import FACTS, NODE
too_few_counts = np.zeros(3, np.int64)
parser._parse(np.frombuffer(b"<table>", np.uint8), False, np.empty(9, NODE), np.zeros(1, FACTS), too_few_counts)
"""


def test_our_parser_agrees_with_lexbor_and_survives_any_bytes():
    fuzz(300)


@pytest.mark.slow
def test_no_kernel_reads_or_writes_out_of_bounds(tmp_path):
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}

    def python(*arguments):
        root = Path(__file__).parents[3]
        return subprocess.run([sys.executable, *arguments], env=checked, cwd=root, capture_output=True, text=True)

    assert "IndexError" in python("-c", READ_PAST_THE_END).stderr
    done = python("-m", "tests.stages.extract.fuzz", "20000")
    assert done.returncode == 0, done.stderr
