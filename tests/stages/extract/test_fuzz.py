import os
import subprocess
import sys
from pathlib import Path

import pytest

from datapipe_assets.resources.extractor_model import load_extractor
from tests.stages.extract.fuzz import check_survival, fuzz

# Only the first byte of the title's last letter is read, and old memory would make it the paragraph's.
LONG_TITLE = f"<title>{'a' * 195} bb Ж</title><p>bb Х"
READ_PAST_THE_END = """
import numpy as np
from datapipe_assets.stages.extract.scan import parser
from datapipe_assets.stages.extract.scan.nodes import FACTS, NODE
too_few_counts = np.zeros(3, np.int64)
parser._parse(np.frombuffer(b"<table>", np.uint8), False, np.empty(9, NODE), np.zeros(1, FACTS), too_few_counts)
"""


def test_our_parser_agrees_with_lexbor_and_survives_any_bytes():
    fuzz(300)


@pytest.mark.parametrize("html", [b"<p>Cut in a character: \xe4\xb8<b>x", LONG_TITLE.encode()], ids=["text", "title"])
def test_a_cut_character_is_not_completed_from_old_memory(html):
    check_survival(html, load_extractor("embedded:extractor.npz"))


@pytest.mark.slow
def test_no_kernel_reads_or_writes_out_of_bounds(tmp_path):
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}

    def python(*arguments):
        root = Path(__file__).parents[3]
        return subprocess.run([sys.executable, *arguments], env=checked, cwd=root, capture_output=True, text=True)

    assert "IndexError" in python("-c", READ_PAST_THE_END).stderr
    done = python("-m", "tests.stages.extract.fuzz", "20000")
    assert done.returncode == 0, done.stderr
