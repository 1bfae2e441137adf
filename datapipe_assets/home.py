"""A home: the folder that holds the recipe in force, Dagster's history and, unless that is on S3, the store."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tomli_w
from pydantic import BaseModel, Field, ValidationError

from datapipe_assets.commit.digest import digest
from datapipe_assets.errors import DatapipeError
from datapipe_assets.partitions.partition import Layout
from datapipe_assets.recipe.loading import load_recipe, read_tables
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.input_files import absolute

HOME_VARIABLE = "DATAPIPE_HOME"


class Frozen(BaseModel, frozen=True):
    """What is settled when a home is made."""

    format: Literal[1] = 1
    shards: int = Field(ge=1, le=4096)
    buckets: int = Field(ge=1, le=4096)
    store: str = "store"


@dataclass(frozen=True)
class Home:
    folder: Path
    frozen: Frozen

    @property
    def layout(self) -> Layout:
        return Layout(self.frozen.shards, self.frozen.buckets)

    @property
    def store_url(self) -> str:
        return self.frozen.store if self.frozen.store.startswith("s3://") else str(self.folder / self.frozen.store)

    @property
    def recipe_file(self) -> Path:
        return self.folder / "recipe.toml"

    @property
    def dagster_folder(self) -> Path:
        return self.folder / "dagster"

    @property
    def lock_file(self) -> Path:
        return self.folder / "run.lock"

    def landing(self, recipe: Recipe) -> str:
        return absolute(recipe.automation.landing_path or str(self.folder / "landing"))

    def recipe(self) -> Recipe:
        return load_recipe(self.recipe_file) if self.recipe_file.exists() else Recipe()

    def adopt_recipe(self, path: Path) -> None:
        """Makes this the recipe in force, for the UI and for later commands too."""
        # Not by ==, to which a bound of 0 and `false` are the same.
        if digest(load_recipe(path)) != digest(self.recipe_if_valid()):
            if self.recipe_file.exists():
                shutil.copyfile(self.recipe_file, self.folder / "recipe.previous.toml")
            # Paths into the home stay relative, so that it can be moved.
            text = (
                tomli_w.dumps(read_tables(path)).replace(f'"{self.folder}/', '"./').replace(f'"{self.folder}"', '"."')
            )
            write_whole(self.recipe_file, text)

    def recipe_if_valid(self) -> Recipe | None:
        try:
            return self.recipe()
        except DatapipeError:
            return None


def home_folder(given: str | os.PathLike[str] | None = None) -> Path:
    return Path(absolute(os.fspath(given or "") or os.environ.get(HOME_VARIABLE) or "datapipe-home"))


def open_home(folder: Path) -> Home:
    path = folder / "home.json"
    try:
        return Home(folder, Frozen.model_validate_json(path.read_text(encoding="utf-8-sig")))
    except (FileNotFoundError, NotADirectoryError):
        raise DatapipeError(f"{folder} is not a datapipe home. `datapipe run` or `datapipe demo` makes one.") from None
    except (ValidationError, UnicodeDecodeError):
        raise DatapipeError(f"{path} is damaged, or was written by a newer datapipe.") from None


def ensure_home(folder: Path, shards: int | None = None, buckets: int | None = None, store: str | None = None) -> Home:
    """Opens the home, and makes it first if there is none."""
    options = {"shards": shards, "buckets": buckets, "store": store and absolute(store)}
    wanted = {name: value for name, value in options.items() if value is not None}
    if not (folder / "home.json").exists():
        # Each partition has a cost of its own, so a laptop gets no more of them than it can use.
        shards = shards or min(max(os.cpu_count() or 1, 2), 32)
        try:
            frozen = Frozen.model_validate({"shards": shards, "buckets": max(shards // 2, 1), **wanted})
        except ValidationError:
            raise DatapipeError("A home has from 1 to 4,096 shards, and from 1 to 4,096 buckets.") from None
        (folder / "dagster").mkdir(parents=True, exist_ok=True)
        write_whole(folder / "dagster/dagster.yaml", Path(__file__).with_name("dagster.yaml").read_text())
        write_whole(folder / "home.json", frozen.model_dump_json(indent=2) + "\n")
    home = open_home(folder)
    for name, value in wanted.items():
        if (settled := getattr(home.frozen, name)) != value:
            raise DatapipeError(f"{folder} was made with --{name} {settled}, which cannot change. Use a new home.")
    return home


def write_whole(path: Path, text: str) -> None:
    """A reader sees the old text or the new, never a part."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)
