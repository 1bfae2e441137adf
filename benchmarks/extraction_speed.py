"""CPU time of `datapipe extract` with each engine: start-up, reading, decoding and the parser process included."""

import argparse
import json
import resource
import subprocess
import sys
from collections import Counter


def measure(inputs: list[str], engine: str) -> tuple[float, Counter[str]]:
    """CPU seconds, and the pages that each engine ended up with."""
    command = [sys.executable, "-m", "datapipe_assets.cli.main", "extract", *inputs, "--engine", engine]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, Counter(json.loads(line)["engine"] for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", help="WARC files or folders")
    parser.add_argument("--engines", nargs="+", default=["fast", "trafilatura", "resiliparse"])
    args = parser.parse_args()
    measure(args.inputs, "fast")  # Compiles the kernels, if this is the first run, and fills the file cache.
    print("| Engine | CPU s | ms a page | Pages by engine |\n|---|---|---|---|")
    for engine in args.engines:
        seconds, pages = measure(args.inputs, engine)
        print(f"| {engine} | {seconds:.1f} | {1000 * seconds / pages.total():.2f} | {dict(pages)} |", flush=True)


if __name__ == "__main__":
    main()
