import gzip
import io
import time
from itertools import pairwise

import pytest
from warcio import ArchiveIterator

from datapipe_assets.recipe.sources import Source
from datapipe_assets.resources.errors import HostBlocked
from datapipe_assets.resources.input_files import forget_blocked_hosts, open_input
from datapipe_assets.stages.read.discover import discover
from datapipe_assets.stages.read.responses import PAGE_TYPES

SNAPSHOT = "CC-MAIN-2026-21"


@pytest.fixture
def endpoint(serve, demo_crawl):
    """Serves the demo crawl. Each request for a WARC file first uses up one of `faults`."""
    files = {
        f"/crawl-data/{SNAPSHOT}/segments/1/warc/{path.name}": path.read_bytes()
        for path in sorted(demo_crawl.iterdir())
    }
    files[f"/crawl-data/{SNAPSHOT}/warc.paths.gz"] = gzip.compress("\n".join(name[1:] for name in files).encode())
    faults, requests = [], []

    def answer(request):
        start = int(request.headers.get("Range", "bytes=0-")[6:-1])
        body, fault = files[request.path], None
        if request.path.endswith(".warc.gz"):
            requests.append((start, time.monotonic()))
            fault = faults.pop(0) if faults else None
        if fault in (403, 503):
            return request.reply(fault)
        headers = {"Content-Length": len(body) - start, "Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"}
        return request.reply(206 if start else 200, body[start : start + 1000 if fault == "break" else None], headers)

    return serve(answer), faults, requests


def test_a_snapshot_streams_through_breaks_and_back_pressure(endpoint, datapipe, tmp_path, demo_crawl):
    url, faults, requests = endpoint
    faults += ["break", 503, "break"]
    (tmp_path / "recipe.toml").write_text(f'input.common_crawl = "{url}"')
    datapipe(
        "run",
        SNAPSHOT,
        "--max-files",
        2,
        "--workers",
        1,
        "--recipe",
        tmp_path / "recipe.toml",
        "--home",
        tmp_path / "home",
    )
    assert [start for start, _ in requests] == [0, 1000, 1000, 2000, 0]
    assert all(later - earlier >= 1 for (_, earlier), (_, later) in pairwise(requests[:4]))
    served = []
    for path in sorted(demo_crawl.iterdir())[:2]:
        records = ArchiveIterator(io.BytesIO(path.read_bytes()))
        served += [record.rec_headers["WARC-Target-URI"] for record in records if record.rec_type in PAGE_TYPES]
    assert sorted(line["url"] for line in datapipe.lines("ledger", "--home", tmp_path / "home")) == sorted(served)
    assert not list((tmp_path / "home").rglob("*.warc.gz"))


def test_after_a_403_no_other_file_of_the_snapshot_is_asked_for(endpoint):
    url, faults, requests = endpoint
    faults.append(403)
    (snapshot,) = discover(Source(path=SNAPSHOT), url)
    try:
        for part in snapshot.parts:
            with pytest.raises(HostBlocked), open_input(part.location) as file:
                file.read()
    finally:
        forget_blocked_hosts()
    assert (len(snapshot.parts), len(requests)) == (4, 1)
