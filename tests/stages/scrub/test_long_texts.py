import polars as pl
import pytest

from datapipe_assets.stages.scrub import redact
from datapipe_assets.stages.scrub.pii import parts, redaction, search
from datapipe_assets.stages.scrub.pii.redaction import find_pii, redact_and_count

PIECES = ["2001:", "2001::", "1", "1 ", "1.", "1-", "+1 ", "a.", "a@", "a@b.com", "路1号", "12 Main ", "key=", "://a:"]
PIECES += ["%25", "?a=", "4155552671 tel", "-----BEGIN " + "PRIVATE KEY-----\n", "END PRIVATE KEY", "| 1234567 ", "eyJ"]


@pytest.mark.parametrize("piece", PIECES)
def test_a_long_run_takes_few_readings(piece, monkeypatch):
    readings = []
    monkeypatch.setattr(redaction, "find_pii", lambda *arguments: readings.append(1) or find_pii(*arguments))
    result = redact(pl.Series([piece * 1000 + "\n\n" + "So it goes. " * 2000 + "Mail jane@tidemail.net"]))
    assert result.item().endswith("goes. Mail [EMAIL]")
    assert len(readings) <= 10
    assert not find_pii(result)


@pytest.mark.parametrize("part_bytes", [997, 1500])
def test_a_text_read_in_parts_gives_the_same_result(part_bytes, monkeypatch):
    section = (
        "电话：\n746 2958\n🙂 ann@tidemail.net\n```\n" + "y = W@layer.to\n" * 90 + "```\nOn 020 7946 0958 daily.\n"
    )
    originals = pl.Series(["short", section * 9, None])
    texts = originals.str.replace_all("电话：\n", "")
    whole = redact_and_count(texts, originals=originals)
    assert whole.select("redacted_phone", "redacted_email").row(1) == (18, 9)
    monkeypatch.setattr(parts, "PART_BYTES", part_bytes)
    monkeypatch.setattr(search, "_OVERLAP", 100)
    assert redact_and_count(texts, originals=originals).equals(whole)
