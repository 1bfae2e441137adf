"""How long each of the data lead's pages takes on a home of made-up documents.

    python -m benchmarks.pages FOLDER [--documents 1000000]

The home is built in FOLDER unless it is there. It has two crawls and two dataset versions.
"""

import argparse
import re
import resource
import time
from collections.abc import Callable
from html import unescape
from pathlib import Path

from starlette.testclient import TestClient

from benchmarks.made_up_documents import write_rows
from benchmarks.measure import DATAPIPE, measure
from datapipe_assets.corpus import Corpus
from datapipe_assets.home import open_home
from datapipe_assets.pages.app import create_app
from datapipe_assets.pages.warming import warm

PAGES = {
    "The report": "/",
    "The difference between two versions": "/diff",
    "All documents": "/documents",
    "By fate, language and score": "/documents?fate=kept&language=zh&score=quality&min=0.6&below=0.61",
    "By a removed line": "/documents?stage=deduplicated&edit=site_template",
    "By domain": "/documents?url=site-77.example",
    "By a part of the URL": "/documents?url=/page-4321",
    "By a common word": "/documents?words=water",
    "By a word that is nowhere, until it pauses": "/documents?words=zeppelin",
    "A quality threshold": "/threshold?key=quality.threshold&value=0.7",
    "A rule's bound": "/threshold?key=rules.min_words&value=150",
    "A language threshold": "/threshold?key=language.thresholds.en&value=0.99",
    "What a takedown would remove": "/takedown?targets=site-77.example",
}


def build(folder: Path, documents: int) -> None:
    for seed, (name, size) in enumerate({"first": documents * 9 // 10, "second": documents // 10}.items(), 1):
        write_rows(folder / name, size, seed)
        measure([*DATAPIPE, "run", folder / name, "--home", folder / "home"])


def timed(work: Callable[[], object]) -> str:
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    return f"{time.perf_counter() - wall:.2f} ({time.process_time() - cpu:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--documents", type=int, default=1_000_000)
    args = parser.parse_args()
    if not (args.folder / "home").exists():
        build(args.folder, args.documents)
    home = open_home((args.folder / "home").absolute())

    def new_client() -> TestClient:
        """It has read no table, and reads none ahead."""
        client = TestClient(create_app(lambda: Corpus(home), url=""), base_url="http://localhost")
        client.get("/takedown").raise_for_status()
        return client

    def seconds(client: TestClient, path: str) -> str:
        return timed(lambda: client.get(path).raise_for_status())

    ready = new_client()
    snapshot = ready.app.state.snapshots.current()  # type: ignore[attr-defined]
    print(f"{snapshot.status.records:,} records. Times are in seconds, with CPU seconds in brackets.")
    print(f"Reading ahead: {timed(lambda: list(warm(snapshot)))}")
    links = re.findall(r'href="(document\?[^"]+)"', ready.get("/documents?fate=kept&score=cluster_size&min=3").text)
    pages = PAGES | {"One document, with duplicates": f"/{unescape(links[-1])}"}
    times = {name: seconds(ready, path) for name, path in pages.items()}
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB\n")
    print("| Page | First visit | Without reading ahead |\n|---|---|---|")
    for name, path in pages.items():
        print(f"| {name} | {times[name]} | {seconds(new_client(), path)} |", flush=True)


if __name__ == "__main__":
    main()
