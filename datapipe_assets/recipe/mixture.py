from typing import Self

from pydantic import Field, model_validator

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.section import Section, Share


class Range(Section):
    """A condition on a column of numbers."""

    min: float | None = None
    max: float | None = None


class Group(Section):
    """The documents that meet all the conditions given. A document belongs to the first group that it fits."""

    name: str = Field(pattern=r"^\w[\w.-]*$")
    """What the plan and the reports call the group."""

    sources: tuple[str, ...] = ()
    """Names of crawls or sources, in which `*` stands for anything."""

    kinds: tuple[Kind, ...] = ()
    """Kinds of source."""

    languages: tuple[str, ...] = ()
    """Language codes."""

    min_quality: Share | None = None
    """The lowest quality score. Unscored documents fit no quality band."""

    max_quality: Share | None = None
    """The quality score that the band stays under. 1 includes 1."""

    where: dict[str, Range | bool | int | str | tuple[int | str, ...]] = {}
    """Conditions on any stored column, a step's too, as in `{ script = "Hant", words = { min = 500 } }`: a value, a
    list of values, or a range from `min` up to but not including `max`."""
    weight: float | None = Field(None, ge=0)
    """The group's share of the training tokens, relative to the other weights. Give it to all groups or to none."""

    epochs: float | None = Field(None, ge=0)
    """How often to use the group, such as 3 or 0.5, instead of a weight. Once, if unset."""


class Mixture(Section):
    """Which documents go into the dataset, and how often. `datapipe mix` prints the outcome."""

    groups: tuple[Group, ...] = ()
    """If unset, each kind of source is a group. Documents in no group are used once, or with weights not at all."""

    temperature: float = Field(1, ge=0.1)
    """Each group's share goes by its tokens to the power 1/temperature: above 1, small groups gain."""

    token_budget: int | None = Field(None, gt=0)
    """The training tokens wanted. If unset: just enough to use every document, as far as `max_epochs` allows."""

    max_epochs: float = Field(4, ge=1, le=1000)
    """The most times that a group may be used. The repeats of dedup's `rehydrate` mode count as one use."""

    max_synthetic_share: Share = 0.3
    """The most that synthetic text may make up. Without weights it is thinned to fit; weights over it are refused."""

    @property
    def columns(self) -> list[str]:
        """Those by which documents are sorted into groups."""
        return list(dict.fromkeys(["language", "quality", *(name for group in self.groups for name in group.where)]))

    @property
    def is_weighted(self) -> bool:
        return any(group.weight is not None for group in self.groups)

    @model_validator(mode="after")
    def _groups_fit_together(self) -> Self:
        names = [group.name for group in self.groups]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"more than one group is named {repeated[0]}")
        if self.is_weighted:
            if missing := [group.name for group in self.groups if group.weight is None]:
                raise ValueError(f"give a weight to every group or to none: {missing[0]} has none")
            if self.temperature != 1 or any(group.epochs is not None for group in self.groups):
                raise ValueError("weights fix the shares, so they cannot be combined with epochs or a temperature")
            if not any(group.weight for group in self.groups):
                raise ValueError("every weight is 0")
        for group in self.groups:
            if (group.epochs or 0) > self.max_epochs:
                raise ValueError(f"{group.name} has {group.epochs:g} epochs, but max_epochs is {self.max_epochs:g}")
            if group.max_quality is not None and (group.min_quality or 0) >= group.max_quality:
                raise ValueError(f"the quality band of {group.name} is empty: min_quality must be under max_quality")
        return self
