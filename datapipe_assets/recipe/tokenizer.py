from typing import Literal, Self

from pydantic import Field, model_validator

from datapipe_assets.recipe.section import Section


class Tokenizer(Section):
    """Trained on the crawls at hand, and then kept until this table changes or the corpus has far outgrown it."""

    type: Literal["bpe", "unigram", "byte_bpe", "wordpiece"] = "bpe"
    """What to train. `bpe` and `unigram` give a SentencePiece model, the others a `tokenizer.json`."""

    model: str | None = None
    """A SentencePiece model or `tokenizer.json` to use instead of training: a path or `hf://OWNER/REPO/FILE`."""

    end_token: str | None = None
    """The token of `model` that ends each document. If unset: the one that a `tokenizer_config.json` beside
    it names, else the model's own."""

    begin_token: bool | str = False
    """True also starts each document with the tokenizer's begin token, as Llama-style models expect. Or name one."""

    vocab_size: int | None = Field(None, ge=600, le=1_000_000)
    """The pieces to learn, if the text has that many. If unset: one for each 400 bytes of the sample, up to 128,000."""

    character_coverage: float = Field(0.9995, ge=0.98, le=1)
    """The share of the sample's characters that get a piece. The others are spelled in bytes."""

    sample_bytes: int | None = Field(None, ge=10_000, le=1_000_000_000)
    """About how much text to train on, shared out by `[mixture]`. If unset: a twentieth of all, from 4 to 64 MB."""

    subword_sampling: float | None = Field(None, gt=0, le=1)
    """Draw each document's segmentation at random: the chance to skip a BPE merge, or unigram's smoothing exponent."""

    retrain: bool = True
    """Train it again once the corpus would give four times the sample. False pins it, as `model` does."""

    seed: int = Field(0, ge=0)
    """Seeds the training sample and the subword sampling."""

    @property
    def encoding(self) -> "Tokenizer":
        """With only the keys that bear on how a given model encodes."""
        return Tokenizer.model_construct(
            end_token=self.end_token,
            begin_token=self.begin_token,
            subword_sampling=self.subword_sampling,
            seed=self.seed,
        )

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        if self.subword_sampling and self.model is None and self.type not in ("bpe", "unigram"):
            raise ValueError("subword_sampling needs a SentencePiece tokenizer: type bpe or unigram")
        for key in ("end_token", "begin_token"):
            if getattr(self, key) not in (None, "", True, False) and self.model is None:
                raise ValueError(f"{key} names a token of your own tokenizer, so it needs model")
        return self
