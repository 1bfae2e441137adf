from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from datapipe_assets.recipe.section import Section, Share

PiiKind = Literal["email", "phone", "ssn", "id", "card", "iban", "ip", "address", "secret"]
PII_KINDS: tuple[PiiKind, ...] = get_args(PiiKind)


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
    models: dict[str, str] = {"en": "embedded:toxicity_en.npz", "zh": "embedded:toxicity_zh.npz"}
    """A model for each language, as `datapipe train toxicity` writes them. Other languages pass unscored."""
    threshold: Share = 0.8
    """Documents that score above this are dropped as `toxic`."""
    word_files: tuple[str, ...] = ()
    """Lists of sensitive words or phrases, one a line, in any language. Case, spacing and punctuation are ignored."""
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
    ngram_words: Annotated[int, Field(ge=5, le=50)] = 13
    """The length of a shared run of words that counts. A Han character is two thirds of a word."""
    min_words: Annotated[int, Field(ge=3, le=50)] = 8
    """A field shorter than `ngram_words` must appear whole; one shorter than this is too common to look for."""

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.min_words > self.ngram_words:
            raise ValueError("min_words cannot be above ngram_words")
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
