"""Which files of a published dataset are not training text: its card and its test and validation splits."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from datapipe_assets.stages.read.formats import TABLES, format_of
from datapipe_assets.stages.read.record import DATASET_CARD, HELD_OUT, Unread

MAX_CARD_BYTES = 4 << 20
_CARD = Unread(DATASET_CARD, "it describes the dataset, and is not part of it")
_DESCRIPTIONS = {"dataset_info.json", "dataset_infos.json", "dataset_dict.json"}
_BESIDE_A_DESCRIPTION = re.compile(r"state\.json|cache-\w+\.arrow|(licen[cs]e|changelog|citation)\.(md|txt)", re.I)
_FRONT_MATTER = re.compile(r"\A\ufeff?\s*---\s*\n(.*?)\n---", re.DOTALL)
_DATASET_KEYS = re.compile(r"^(configs|dataset_info|pretty_name|size_categories|task_categories):", re.MULTILINE)
# The words and separators by which the `datasets` library tells a file's split.
_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "dev", "val"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}
_SEPARATORS = re.compile(r"[-._ 0-9/]+")


def not_for_training(
    names: Sequence[str], read_card: Callable[[str], bytes], splits: Sequence[str], is_dataset: bool = False
) -> dict[str, Unread]:
    """A folder is a dataset if a card or a `dataset_info.json` says so, or if it has tables of a train split."""
    tables = [name for name in names if format_of(name) in TABLES]
    above_tables = {folder for name in tables for folder in _folders(name)}
    above_training = {folder for name in tables if _split_in(name) == "train" for folder in _folders(name)}
    # For each dataset's folder, the split that its card gives to each pattern.
    datasets: dict[str, dict[str, str]] = {"": {}} if is_dataset else {}
    unread = {}
    for name in names:
        folder, base = _folder_and_base(name)
        if base in _DESCRIPTIONS:
            datasets.setdefault(folder, {})
            unread[name] = _CARD
        elif base.lower() == "readme.md" and (folder in above_tables or not folder):
            front = _FRONT_MATTER.match(read_card(name).decode(errors="ignore"))
            says_so = front and (folder in above_tables or _DATASET_KEYS.search(front[1]))
            if says_so or is_dataset or folder in above_training:
                datasets[folder] = _declared_splits(front[1]) if front else {}
                unread[name] = _CARD
    if not datasets and not above_training:
        return {}
    for name in names:
        folder, base = _folder_and_base(name)
        if name in unread or not (format := format_of(name)):
            continue
        if folder in datasets and _BESIDE_A_DESCRIPTION.fullmatch(base):
            unread[name] = _CARD
            continue
        root = next((each for each in reversed(_folders(name)) if each in datasets), None)
        if root is None and not (above_training and format in TABLES):
            continue
        declared = datasets.get(root or "", {})
        inside = name.removeprefix(root or "")
        split = next((split for pattern, split in declared.items() if fnmatchcase(inside, pattern)), _split_in(name))
        if split and not _is_wanted(split, splits):
            problem = f'it is in the split "{split}"; to read it, list that in the source\'s `splits`'
            unread[name] = Unread(HELD_OUT, problem)
    return unread


def splits_named_in(pattern: str) -> tuple[str, ...]:
    split = _split_in(re.sub(r"[*?]", "/", pattern))
    return (split,) if split else ()


def _is_wanted(split: str, splits: Sequence[str]) -> bool:
    if not splits:
        return _split_in(split) in ("train", None)
    wanted = {_SPLITS.get(name.lower(), name.lower()) for name in splits}
    return split.lower() in wanted or _split_in(split) in wanted


def _split_in(path: str) -> str | None:
    """The word nearest the file's name decides, as in `test-run/train.csv`."""
    for name in reversed(path.lower().split("/")):
        if split := next((_SPLITS[word] for word in _SEPARATORS.split(name) if word in _SPLITS), None):
            return split
    return None


def _declared_splits(front_matter: str) -> dict[str, str]:
    import yaml

    declared: dict[str, str] = {}
    try:
        for config in _as_list(yaml.safe_load(front_matter).get("configs")):
            for entry in _as_list(config.get("data_files")):
                if isinstance(entry, dict):
                    by_split = {entry["split"]: entry.get("path")} if "split" in entry else entry
                    for split, paths in by_split.items():
                        declared |= {path.removeprefix("./"): str(split) for path in _as_list(paths)}
    except (yaml.YAMLError, AttributeError, TypeError, ValueError, RecursionError):
        return {}  # The files' names still tell.
    # Where patterns overlap, holding a file out is the safe side.
    return dict(sorted(declared.items(), key=lambda item: _is_wanted(item[1], ())))


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def _folder_and_base(name: str) -> tuple[str, str]:
    folder, slash, base = name.rpartition("/")
    return folder + slash, base


def _folders(name: str) -> list[str]:
    """`["", "a/", "a/b/"]` for `a/b/c`."""
    return ["", *(name[: slash.end()] for slash in re.finditer("/", name))]
