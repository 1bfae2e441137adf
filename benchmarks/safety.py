"""The accuracy of the embedded toxicity models, and of the search for benchmark items."""

import random
import re
from pathlib import Path

import polars as pl
from sklearn.metrics import roc_auc_score

from datapipe_assets.recipe.safety import Decontamination, Toxicity
from datapipe_assets.resources.linear_model import load_linear
from datapipe_assets.resources.model_file import locate
from datapipe_assets.stages.scrub.contamination import BenchmarkIndex
from datapipe_assets.stages.scrub.toxicity import toxicity_of
from training.data import data_folder, read_set, read_texts
from training.pages import read_pages

_HARD_SUBJECTS = r"(?i)\b(?:racial|racism|sexual|slavery|war|disease|cancer)\b|种族|種族|性别|战争|戰爭|疾病"
_DISGUISES = [
    str.upper,
    lambda text: re.sub(r"[^\w\s]", "", text),
    lambda text: re.sub(r"\s", "", text),
    lambda text: " ".join(re.findall(r"\w|\S", text)),
    lambda text: re.sub(r"[\s，。]+", " ,\n", text.title()),
]


def with_comments(pages: pl.Series, comments: pl.Series, share: float) -> pl.Series:
    """The start of each long page, with comments put between its lines until they make up that share."""
    chance, mixed = random.Random(0), []
    for page in pages.filter(pages.str.len_bytes() > 2000).str.head(5000):
        lines, added = page.split("\n"), 0
        while added < len(page) * share / (1 - share):
            comment = comments[chance.randrange(len(comments))]
            lines.insert(chance.randint(0, len(lines)), comment)
            added += len(comment)
        mixed.append("\n".join(lines))
    return pl.Series(mixed)


def threads(comments: pl.Series) -> pl.Series:
    return pl.Series(["\n".join(comments.sample(25, seed=seed)) for seed in range(200)])


def report_toxicity(data: Path, language: str, comments: pl.DataFrame) -> None:
    settings = Toxicity()
    model = load_linear(locate(settings.models[language]), "toxicity")
    print(f"{language}: AUC {roc_auc_score(comments['label'], toxicity_of(comments['text'], model)):.3f}")
    wiki = read_texts(data, f"wiki_{language}", held_out=True)
    pages = read_pages(data).filter(language=language, held_out=True)["text"]
    toxic = comments.filter(label=1)["text"]
    sets = {
        "toxic comments": toxic,
        "harmless comments": comments.filter(label=0)["text"],
        "unseen Wikipedia": wiki,
        "of those, on race, sex, medicine or war": wiki.filter(wiki.str.count_matches(_HARD_SUBJECTS) >= 3),
        "pages of held-out hosts": pages,
        "unseen web texts, adult ones included": read_texts(data, f"web_{language}", held_out=True),
        "pages with a tenth in toxic comments": with_comments(pages, toxic, 0.1),
        "pages with six tenths in toxic comments": with_comments(pages, toxic, 0.6),
        "threads of 25 harmless comments": threads(comments.filter(label=0)["text"]),
        "threads of 25 toxic comments": threads(toxic),
    }
    for name, texts in sets.items():
        print(f"  {name}: {(toxicity_of(texts, model) > settings.threshold).sum()} of {len(texts)} dropped")


def report_contamination(name: str, items: pl.Series, pages: pl.Series) -> None:
    index, chance = BenchmarkIndex({name: items}, Decontamination()), random.Random(0)
    planted = []
    for item, page in zip(items, pages.sample(len(items), with_replacement=True, seed=0), strict=True):
        place = chance.randrange(len(page))
        planted.append(page[:place] + chance.choice(_DISGUISES)(item) + page[place:])
    found, mistaken = index.find(pl.Series(planted)).count(), index.find(pages).count()
    print(f"{name}: {found} of {len(items)} planted items found; {mistaken} of {len(pages)} other pages dropped")


def report(data: Path) -> None:
    cold = read_set(data, "labelled/toxicity_zh").filter(split="dev")
    report_toxicity(data, "en", read_set(data, "labelled/toxicity_en").filter(origin="surge"))
    report_toxicity(data, "zh", cold)
    pages = read_pages(data)["text"]
    report_contamination("GSM8K", read_set(data, "labelled/gsm8k_test")["question"], pages)
    # There is no Chinese benchmark in the data, so short Chinese texts stand in for its items.
    chinese = cold["text"].filter(cold["text"].str.count_matches(r"\p{Han}") >= 15).unique(maintain_order=True)
    report_contamination("Chinese", chinese.head(1000), pages)


if __name__ == "__main__":
    report(data_folder(__doc__))
