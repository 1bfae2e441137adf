from typing import Literal, Self

from pydantic import Field, model_validator

from datapipe_assets.recipe.mixture import Mixture, SequenceLength
from datapipe_assets.recipe.section import Section, Share
from datapipe_assets.recipe.tokenizer import Tokenizer

Export = Literal["jsonl.zst", "jsonl.gz", "parquet", "tfrecord"]


class Dataset(Section):
    """How the mixture is split, shuffled and written."""

    name: str = Field("default", pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")
    """The folder under `datasets/`. Recipes with different names build different datasets from one home."""

    valid_share: Share = 0.005
    """The share of documents held out for validation."""

    test_share: Share = 0.005
    """The share of documents held out for testing."""

    seed: int = Field(0, ge=0)
    """Seeds the shuffle, and the choice of documents where a group is used in part. The splits do not depend on it."""

    shard_tokens: int | None = Field(None, ge=1000)
    """About how many tokens each `.bin` holds. If unset: 100 million, or more to keep a split within 256 shards."""

    sequence_length: SequenceLength | None = None
    """Packs documents into sequences of this many tokens by best fit, so that none is cut that would fit in one. If
    unset, documents lie end to end, which suits any length."""

    exports: tuple[Export, ...] = ()
    """Formats to write beside Megatron's, with the same documents in the same order."""

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.valid_share + self.test_share >= 1:
            raise ValueError("valid_share and test_share leave nothing to train on")
        return self


class DatasetRecipe(Section):
    tokenizer: Tokenizer = Tokenizer()
    mixture: Mixture = Mixture()
    dataset: Dataset = Dataset()


class DatasetGates(Section):
    min_round_trip: Share = 1
    """The share of sampled documents whose tokens must decode to their exact text. Lower it for a lossy tokenizer."""

    min_bytes_per_token: float = Field(1.2, ge=0)
    """A tokenizer that does not know a language spells it byte by byte, which gives about 1."""

    max_share_error: Share = 0.01
    """How far a group's share may lie from the plan, relative to that share, unless whole documents force more."""
