"""Made-up texts and recipes, and a dataset's bytes."""

import hashlib
from pathlib import Path
from random import Random

from datapipe_assets.demo.articles import ARTICLES
from datapipe_assets.resources.object_store import ObjectStore

ENGLISH = [article.text for article in ARTICLES if article.language == "en"]
CHINESE = [article.text for article in ARTICLES if article.language == "zh"]
UNFILTERED = "".join(f"[{table}]\nenabled = false\n" for table in ("language", "rules", "quality", "toxicity"))


def gibberish(seed, language="en", lines=6):
    """Lines of two sentences, which share nothing with those of another seed."""
    random = Random(seed)

    def sentence():
        if language == "zh":
            return "".join(chr(random.randrange(0x4E00, 0x6000)) for _ in range(20)) + "。"
        return " ".join("".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=5)) for _ in range(12)) + "."

    return "\n".join(("" if language == "zh" else " ").join([sentence(), sentence()]) for _ in range(lines))


def dataset_bytes(folder):
    """Checksums by name, without the two files that hold the folder's own address."""
    store = ObjectStore(url=str(folder))
    names = [name for name in store.list("") if Path(name).name not in ("blend.json", "data-args.txt")]
    assert any(name.endswith(".bin") for name in names)
    return {name: hashlib.sha256(store.get(name)).hexdigest() for name in names}


def files_under(folder):
    """With their times of change, so that two listings are equal only if nothing was written."""
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*") if path.is_file()}
