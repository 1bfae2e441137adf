import base64
import json
import random
import textwrap

import polars as pl
import pytest

from datapipe_assets.stages.scrub import redact

# Put together here, so that no scanner takes them for real keys.
FIRST, LAST = (f"-----{word} RSA " + "PRIVATE KEY-----" for word in ("BEGIN", "END"))
LAYOUTS = {
    "plain": "\n".join,
    "paragraphs": "\n\n".join,
    "one line": " ".join,
    "quote": lambda lines: "\n".join(f"> > {line}" for line in lines),
    "list": lambda lines: "\n".join(f"- {line}" for line in lines),
    "numbered list": lambda lines: "\n".join(f"{number}. `{line}`" for number, line in enumerate(lines, 1)),
    "fence": lambda lines: "```pem\n" + "\n".join(f"    {line}" for line in lines) + "\n```",
    "table": lambda lines: "| n | line |\n|---|---|\n" + "\n".join(f"| {n} | {line} |" for n, line in enumerate(lines)),
    "cell": lambda lines: f"| key | {'<br>'.join(lines)} |",
    "comment": lambda lines: "\r\n".join(f"// {line}" for line in lines),
    "JSON": lambda lines: json.dumps({"key": "\n".join(lines)}).replace("/", "\\/"),
    "JSON in JSON": lambda lines: json.dumps(json.dumps({"key": "\r\n".join(lines)})),
    "joined strings": lambda lines: " +\n".join(f'  b"{line}\\n"' for line in lines),
}


def body(seed, start=b""):
    chance = random.Random(seed)
    return textwrap.wrap(base64.b64encode(start + chance.randbytes(chance.randrange(200, 300))).decode(), 64)


def redacted(text):
    return redact(pl.Series([f"Here it is:\n\n{text}\n\nKeep it safe."])).item()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("first", "last"), [([FIRST], [LAST]), ([], [LAST]), ([FIRST], [])])
def test_a_key_goes_in_any_layout_with_either_line_of_its_armour(layout, first, last):
    for seed in range(4):
        result = redacted(LAYOUTS[layout]([*first, *body(seed), *last]))
        assert result.startswith("Here it is:") and result.endswith("Keep it safe.") and "[SECRET]" in result
        assert not any(line[:8] in result for line in body(seed) if last or len(line) >= 16)


@pytest.mark.parametrize("start", ["308204a30201000282", "308204bd020100300d", "30770201010420", "302e0201003005"])
def test_a_key_with_no_armour_is_known_by_its_first_bytes(start):
    assert redacted("\n".join(body(1, bytes.fromhex(start)))) == "Here it is:\n\n[SECRET]\n\nKeep it safe."


@pytest.mark.parametrize("start", ["3082035d30820245a003", "30820122300d06092a864886f70d010101"])
def test_certificates_and_public_keys_stay(start):
    text = "\n".join(body(1, bytes.fromhex(start)))
    assert text in redacted(text)
    assert text in redacted(f"-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n{FIRST}\n...\n{LAST}")
