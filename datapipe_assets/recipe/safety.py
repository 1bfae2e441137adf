from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from datapipe_assets.recipe.by_language import added_to
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.section import Section, Share

PiiKind = Literal["email", "phone", "ssn", "id", "card", "iban", "ip", "address", "secret"]
PII_KINDS: tuple[PiiKind, ...] = get_args(PiiKind)
_TOXICITY = {"en": "embedded:toxicity_en.npz", "zh": "embedded:toxicity_zh.npz"}


class Pii(Section):
    """Replaces personal details with placeholders such as `[EMAIL]`."""

    enabled: bool = True
    """False leaves personal details in the dataset."""
    kinds: tuple[PiiKind, ...] = PII_KINDS
    """What to replace. The placeholder is the kind in capitals; `id` is the Chinese resident ID number."""


class Toxicity(Section):
    """Drops abusive documents, and those that hold words from your own lists."""

    enabled: bool = True
    """False scores nothing and ignores the word lists."""
    models: Annotated[dict[str, str], added_to(_TOXICITY)] = _TOXICITY
    """By language, from `datapipe train toxicity`. Yours join or replace the embedded ones. Others pass unscored."""
    threshold: Share = 0.8
    """Documents that score above this are dropped as `toxic`."""
    kinds: tuple[Kind, ...] = ("web", "synthetic")
    """The kinds of source that `threshold` holds for. Others, such as novels, are only scored."""
    word_files: tuple[str, ...] = ()
    """Lists of sensitive words or phrases, one a line, in any language. They hold for every kind of source."""
    max_listed_words: Annotated[int, Field(ge=0)] = 0
    """Documents with more occurrences of listed words than this are dropped as `sensitive_words`."""


class Benchmark(Section):
    """One evaluation set to keep out of the dataset."""

    path: str
    """A JSONL, CSV or Parquet file with an item in each row."""
    fields: Annotated[tuple[str, ...], Field(min_length=1)] = ("question",)
    """The fields to look for, each by itself. A list, such as an item's choices, is read as one text."""
    name: str = ""
    """What the ledger calls it; by default the file's name without its endings."""


class Decontamination(Section):
    """Drops documents that quote a benchmark."""

    benchmarks: tuple[Benchmark, ...] = ()
    """One `[[decontamination.benchmarks]]` table for each file."""
    ngram_letters: Annotated[int, Field(ge=20, le=500)] = 60
    """The length of a shared run that counts, in letters and digits: about 13 words. A Han character is three."""
    min_letters: Annotated[int, Field(ge=10, le=500)] = 30
    """A field shorter than `ngram_letters` must appear whole; one shorter than this is too common to look for."""
    min_overlap: Share = 0.25
    """The share of a field that the shared runs must cover. 200 letters are always enough."""

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.min_letters > self.ngram_letters:
            raise ValueError("min_letters cannot be above ngram_letters")
        return self


class SafetyRecipe(Section):
    pii: Pii = Pii()
    toxicity: Toxicity = Toxicity()
    decontamination: Decontamination = Decontamination()


class SafetyGates(Section):
    max_toxic_rate: Share = 0.25
    """The largest share of a shard's documents that may be dropped as toxic or for listed words."""
    max_contaminated_rate: Share = 0.25
    """The largest share of a shard's documents that may be dropped for quoting a benchmark."""
