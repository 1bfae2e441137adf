from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, TypeAdapter, field_validator, model_validator

from datapipe_assets.recipe.by_language import added_to
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.section import Section, Share

PiiKind = Literal["email", "phone", "ssn", "id", "card", "iban", "ip", "address", "secret"]
PII_KINDS: tuple[PiiKind, ...] = get_args(PiiKind)
REFERENCE_KINDS: tuple[Kind, ...] = ("wiki", "books", "papers", "math")
_TOXICITY = {"en": "embedded:toxicity_en.npz", "zh": "embedded:toxicity_zh.npz"}


def _listed_in(value: object) -> object:
    """`[pii.kinds.code]` may repeat the keys of `[pii]`, as `[rules.kinds.code]` repeats those of `[rules]`."""
    if not isinstance(value, dict):
        return value
    if value.keys() <= {"enabled", "kinds"} and value.get("enabled") is False:
        return ()
    if "kinds" in value and value.keys() <= {"enabled", "kinds"} and value.get("enabled", True) is True:
        return value["kinds"]
    raise ValueError('give a list of what to replace, such as `code = ["email", "secret"]` under `[pii.kinds]`')


class Pii(Section):
    """Replaces personal details with placeholders such as `[EMAIL]`."""

    enabled: bool = True
    """False leaves personal details in the dataset."""
    kinds: dict[Kind, Annotated[tuple[PiiKind, ...], BeforeValidator(_listed_in)]] = {}
    """What to replace, of `email`, `phone`, `ssn`, `id` (Chinese), `card`, `iban`, `ip`, `address` and `secret`: one
    list for all sources, or a list by kind of source, as in `{code = ["email", "secret"]}`. A kind that is not named
    has all replaced, except that `wiki`, `books`, `papers` and `math` keep street addresses."""

    @field_validator("kinds", mode="before")
    @classmethod
    def _one_list_for_all(cls, kinds: object) -> object:
        if isinstance(kinds, dict):
            return kinds
        return dict.fromkeys(get_args(Kind), TypeAdapter(tuple[PiiKind, ...]).validate_python(kinds))

    def kinds_for(self, source_kind: Kind) -> tuple[PiiKind, ...]:
        if not self.enabled:
            return ()
        if source_kind in self.kinds:
            return self.kinds[source_kind]
        # Their addresses are those of landmarks, institutions and people who never lived.
        if source_kind in REFERENCE_KINDS:
            return tuple(kind for kind in PII_KINDS if kind != "address")
        return PII_KINDS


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
    """The largest share of a crawl's documents that may be dropped as toxic or for listed words."""
    max_contaminated_rate: Share = 0.25
    """The largest share of a crawl's documents that may be dropped for quoting a benchmark."""
