"""Small corpora for the tests of tokenizers, mixtures and packing."""

import random
import re
from pathlib import Path

from datapipe_assets.demo.articles import CHINESE, ENGLISH

UNFILTERED = "".join(f"{table}.enabled = false\n" for table in ["rules", "quality", "pii", "toxicity"])


def texts(articles, count, seed=0, words=(80, 200)):
    """Different texts, from the articles' words in a new order."""
    known = re.findall(r"[A-Za-z]+ |[一-鿿]{1,4}", " ".join(article.text for article in articles))
    chance = random.Random(seed)
    return ["".join(chance.choices(known, k=chance.randint(*words))).strip() + "." for _ in range(count)]


def fill(pipeline):
    return pipeline.add_rows("web", texts(ENGLISH, 150), files=3).add_rows("wiki", texts(CHINESE, 100), kind="wiki")


def build(pipeline, recipe=""):
    assert pipeline.recipe(UNFILTERED + recipe).run() == []
    return Path(pipeline.dataset)


def exported(pipeline):
    return pipeline.documents().filter(fate="kept")
