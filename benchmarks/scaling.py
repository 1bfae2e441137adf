"""Ten and forty times the input, two workers, and one huge file: python -m benchmarks.scaling CRAWL

The large inputs are copies of the crawl in which common words are exchanged, so that they are not duplicates.
"""

import argparse
import re
import shutil
import tempfile
from collections.abc import Iterator
from multiprocessing import get_context
from pathlib import Path
from random import Random

from warcio import ArchiveIterator

from benchmarks.pipeline import run_datapipe
from datapipe_assets.cli.printing import print_table
from datapipe_assets.demo.crawl import Page, write_warc

_COPIES = 40
_EXCHANGED = [
    [f" {word} ".encode() for word in group.split()]
    for group in ("the a this our its their", "of in for on at from with to", "and or but while", "is was seems")
] + [[character.encode() for character in "的了是在和有"]]
_WORD = re.compile(b"|".join(word for group in _EXCHANGED for word in group))


def varied(file: Path, copy: int) -> Iterator[Page]:
    random = Random(copy)
    group_of = {word: group for group in _EXCHANGED for word in group}
    with file.open("rb") as stored:
        for record in ArchiveIterator(stored):
            if record.rec_type == "response":
                url = record.rec_headers["WARC-Target-URI"].replace("://", f"://copy{copy}.", 1)
                html = record.content_stream().read()
                # Every other one stays, so that the text still reads as its language.
                body = _WORD.sub(lambda found: random.choice([found[0], random.choice(group_of[found[0]])]), html)
                yield Page(url, body, "text/html")


def write_copy(file: Path, copy: int, target: Path) -> Path:
    return target if target.exists() else write_warc(target, varied(file, copy))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crawl", type=Path)
    parser.add_argument("--copies", type=Path, help="keep the large inputs in this folder, and use them again")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large, huge = (args.copies or folder) / "large", folder / "huge.warc.gz"
        files = sorted(args.crawl.rglob("*.warc.gz"))
        wanted = [
            (file, copy, large / f"{copy:02}-{n:03}.warc.gz") for copy in range(_COPIES) for n, file in enumerate(files)
        ]
        with get_context("spawn").Pool() as pool, huge.open("wb") as joined:
            joined.writelines(copy.read_bytes() for copy in pool.starmap(write_copy, wanted) if joined.tell() < 10**9)
        runs = {
            f"{copies} x, --workers {workers}": (large, "--workers", workers, "--max-files", copies * len(files))
            for copies, workers in [(1, 1), (10, 1), (10, 2), (_COPIES, 1), (_COPIES, 2)]
        } | {f"one file of {huge.stat().st_size / 1e9:.1f} GB": (huge, "--workers", 1)}
        rows = []
        for number, (label, (crawl, *options)) in enumerate(runs.items()):
            run = run_datapipe(crawl, folder / str(number), *options)
            costs = run.cost.cpu_seconds, run.cost.wall_seconds, run.cost.peak_megabytes
            rows.append((label, run.pages, run.status.documents, *costs))
            shutil.rmtree(folder / str(number))
    print_table("Scaling", ["input", "pages", "kept", "CPU s", "wall s", "peak MB"], rows)


if __name__ == "__main__":
    main()
