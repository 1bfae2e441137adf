import pytest
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.stages.read.licenses import is_allowed, license_in_field, license_of_code

ALLOWED = ["MIT", "Apache-2.0"]
TAG = "SPDX-License-Identifier:"
FILLER = "x = 1\n" * 500


@pytest.mark.parametrize(
    ("expression", "allowed"),
    [
        ("mit", True),
        ("GPL-3.0-only OR MIT", True),
        ("GPL-3.0-only AND MIT", False),
        ("Apache-2.0 WITH LLVM-exception", True),
        ("GPL-2.0-only WITH Classpath-exception-2.0", False),
        ("Apache-2.0 WITH Commons-Clause", False),
        ("MIT with LicenseRef-scancode-commons-clause", False),
        ("MIT, GPL-3.0-only", False),
        ("MIT GPL-3.0-only", False),
        ("", False),
    ],
)
def test_expressions(expression, allowed):
    assert is_allowed(expression, ALLOWED) == allowed


@given(st.lists(st.sampled_from(["GPL-3.0", "AND", "OR", "WITH", "(", ")", "+", "/"]), max_size=6))
def test_no_expression_is_allowed_without_an_allowed_name(words):
    assert not is_allowed(" ".join(words), ALLOWED)


@pytest.mark.parametrize(
    "comment",
    ["# %s", "/* %s */", "{- %s -}", "(* %s *)", "<!-- %s -->", "{# %s #}", "--[[ %s ]]", "#| %s |#", "(: %s :)",
     "<%%-- %s --%%>", '"""%s"""', "#= %s =#", "{ %s }", "REM %s\r", "// %s.", "<# %s #>"],
)  # fmt: skip
@pytest.mark.parametrize("expression", ["GPL-2.0+", "(MIT OR Apache-2.0)"])
def test_a_tag_counts_in_every_form_of_comment(comment, expression):
    assert license_of_code(comment % f"{TAG} {expression}" + "\ncode\n", "ISC") == expression


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (f"# {TAG} MIT OR ISC\n# {TAG} GPL-3.0-only\n", "(MIT OR ISC) AND GPL-3.0-only"),
        (f"{FILLER}  # {TAG} GPL-3.0-only\n", "MIT AND GPL-3.0-only"),
        (f"{FILLER}print('{TAG} GPL-3.0-only')\n", "MIT"),
        (f"# {TAG}\n", "unknown"),
        ("# You can redistribute it under the terms of the GNU\n# General Public License, version 2.", "GPL-2.0-only"),
    ],
    ids=lambda value: value[-20:],
)
def test_every_licence_that_a_file_names_applies(code, expected):
    assert license_of_code(code, "MIT") == expected


@pytest.mark.parametrize(
    ("value", "allowed"),
    [(["MIT"], True), (["MIT", "GPL-3.0"], False), ([], False), (None, False), (" ", False), ({"key": "mit"}, True)],
)
def test_a_tables_field(value, allowed):
    assert is_allowed(license_in_field(value), ALLOWED) == allowed
