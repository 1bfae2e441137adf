from typing import Annotated, Self

from pydantic import BeforeValidator, Discriminator, Field, NonNegativeFloat, Tag, model_validator

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.language_codes import chinese_script
from datapipe_assets.recipe.section import Section, Share

Value = bool | int | float | str
SequenceLength = Annotated[int, Field(ge=16, le=1 << 24)]


class Range(Section):
    """From `min` up to but not including `max`. Text is compared by the alphabet, which suits dates."""

    min: int | float | str | None = None
    max: int | float | str | None = None

    @model_validator(mode="after")
    def _holds_something(self) -> Self:
        if self.min is not None and self.max is not None:
            if isinstance(self.min, str) != isinstance(self.max, str):
                raise ValueError("min and max must both be numbers, or both text")
            if self.min >= self.max:  # type: ignore[operator]
                raise ValueError("the range is empty: min must be under max")
        return self


def _holds_plain_values(condition: object) -> object:
    values = condition if isinstance(condition, list | tuple) else [condition]
    if not all(isinstance(value, Value) for value in values):
        raise ValueError('give numbers, true or false, or text. A date is text too, as in "2024-06-01"')
    return condition


Condition = Annotated[
    Annotated[Range, Tag("range")]
    | Annotated[Value | tuple[Value, ...], BeforeValidator(_holds_plain_values), Tag("value")],
    Discriminator(lambda condition: "range" if isinstance(condition, dict | Range) else "value"),
]


class Group(Section):
    """The documents that meet all the conditions given. A document belongs to the first group that it fits."""

    name: str = Field(pattern=r"^\w[\w.-]*$")
    """What the plan and the reports call the group."""

    sources: tuple[str, ...] = ()
    """Names of crawls or sources, in which `*` stands for anything."""

    kinds: tuple[Kind, ...] = ()
    """Kinds of source."""

    languages: tuple[str, ...] = ()
    """Language codes. `zh-Hans` and `zh-Hant` are Simplified and Traditional Chinese."""

    min_quality: Share | None = None
    """The lowest quality score. Unscored documents fit no quality band."""

    max_quality: Share | None = None
    """The quality score that the band stays under. 1 includes 1."""

    where: dict[str, Condition] = {}
    """Conditions on any stored column, a step's too, as in `{ script = "Hant", token_count = { min = 8192 } }`: a
    value, a list of values, or a range from `min` up to but not including `max`. `"metadata.NAME"` is an input row's
    own field."""

    min_quantile: Share = 0
    """Leaves out this share of the tokens that meet the other conditions, from the worst up: 0.9 takes the best
    tenth."""

    max_quantile: Share = 1
    """The quantile that the group stays under."""

    curve: tuple[NonNegativeFloat, ...] = Field((), max_length=100)
    """The epochs of equal bands of the group, from the worst to the best, such as `[0, 0.5, 1, 3]`. A weight or a
    budget scales them."""

    ranked_by: str = "quality"
    """The column of numbers that quantiles and the curve go by. Documents without a value do not fit the group."""

    within: tuple[str, ...] = ()
    """Columns within each of whose values documents are ranked apart, such as `["topic"]`."""

    weight: float | None = Field(None, ge=0)
    """The group's share of the training tokens, relative to the other weights. Give it to all groups or to none."""

    epochs: float | None = Field(None, ge=0)
    """How often to use the group, such as 3 or 0.5, instead of a weight. Once, if unset."""

    @property
    def is_ranked(self) -> bool:
        return bool(self.curve) or (self.min_quantile, self.max_quantile) != (0, 1)

    @property
    def columns(self) -> list[str]:
        names = [*self.where, *self.within, *([self.ranked_by] if self.is_ranked else [])]
        if any(map(chinese_script, self.languages)):
            names.append("script")
        return ["metadata" if name.startswith("metadata.") else name for name in names]

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        if self.max_quality is not None and (self.min_quality or 0) >= self.max_quality:
            raise ValueError(f"the quality band of {self.name} is empty: min_quality must be under max_quality")
        if self.min_quantile >= self.max_quantile:
            raise ValueError(f"{self.name} is empty: min_quantile must be under max_quantile")
        if self.curve and (self.epochs is not None or not any(self.curve)):
            raise ValueError(f"the curve of {self.name} gives its epochs, so it needs one above 0, and no `epochs`")
        if (self.within or self.ranked_by != "quality") and not self.is_ranked:
            raise ValueError(f"{self.name} needs a quantile or a curve for `within` and `ranked_by` to have an effect")
        if dotted := [name for name in self.columns if "." in name]:
            raise ValueError(f'{dotted[0]} is no column. Only `metadata` has fields, as in "metadata.year"')
        return self


class Blend(Section):
    groups: tuple[Group, ...] = ()
    """If unset, each kind of source is a group. Documents in no group are used once, or with weights not at all."""

    temperature: float = Field(1.0, ge=0.1)
    """Each group's share goes by its tokens to the power 1/temperature: above 1, small groups gain."""

    token_budget: int | None = Field(None, gt=0)
    """The training tokens wanted. If unset: just enough to use every document, as far as `max_epochs` allows."""

    @property
    def is_weighted(self) -> bool:
        return any(group.weight is not None for group in self.groups)

    @model_validator(mode="after")
    def _groups_fit_together(self) -> Self:
        _refuse_twins("group", [group.name for group in self.groups])
        if self.is_weighted:
            if missing := [group.name for group in self.groups if group.weight is None]:
                raise ValueError(f"give a weight to every group or to none: {missing[0]} has none")
            if self.temperature != 1 or any(group.epochs is not None for group in self.groups):
                raise ValueError("weights fix the shares, so they cannot be combined with epochs or a temperature")
            if not any(group.weight for group in self.groups):
                raise ValueError("every weight is 0")
        return self


class Phase(Blend):
    """One part of a curriculum, with its own groups and budget. It draws on unused documents first."""

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")
    """What the loader, Megatron's files and the reports call the phase."""

    groups: tuple[Group, ...] = ()
    """The same keys as `[[mixture.groups]]`."""

    sequence_length: SequenceLength | None = None
    """Packs this phase for another length than `dataset.sequence_length`."""


class Mixture(Blend):
    """Which documents go into the dataset, and how often. `datapipe mix` prints the outcome."""

    max_epochs: float = Field(4, ge=1, le=1000)
    """The most times that a document is used, in all phases together. The repeats of dedup's `rehydrate` mode count as
    one use."""

    max_synthetic_share: Share = 0.3
    """The most that synthetic text may make up. Without weights it is thinned to fit; weights over it are refused."""

    phases: tuple[Phase, ...] = Field((), max_length=32)

    @property
    def curriculum(self) -> tuple[Phase, ...]:
        """The phases, or else the mixture as one phase without a name."""
        return self.phases or (
            Phase.model_construct(name="", **{key: getattr(self, key) for key in Blend.model_fields}),
        )

    @property
    def columns(self) -> list[str]:
        """Those by which documents are sorted into groups."""
        named = (name for phase in self.curriculum for group in phase.groups for name in group.columns)
        return list(dict.fromkeys(["language", "quality", *named]))

    @model_validator(mode="after")
    def _phases_fit_together(self) -> Self:
        _refuse_twins("phase", [phase.name.lower() for phase in self.phases])
        if self.phases and (self.groups or self.temperature != 1 or self.token_budget):
            raise ValueError("with phases, each phase has its own groups, temperature and token_budget")
        for group in (group for phase in self.curriculum for group in phase.groups):
            if (most := max(group.curve, default=group.epochs or 0)) > self.max_epochs:
                raise ValueError(f"{group.name} has {most:g} epochs, but max_epochs is {self.max_epochs:g}")
        return self


def _refuse_twins(what: str, names: list[str]) -> None:
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"more than one {what} is named {repeated[0]}")
