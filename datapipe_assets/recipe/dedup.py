"""Deduplication: of documents, of the lines within them, and across crawls."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from datapipe_assets.recipe.section import Section, Share

PERMUTATIONS = 128


class MinHash(Section):
    """Near duplicates, by the Jaccard similarity of word 5-grams. A Han character is a word."""

    enabled: bool = True
    threshold: Share = 0.8
    """The similarity to its survivor from which a document is a duplicate."""
    bands: int = Field(20, ge=1, le=PERMUTATIONS)
    """Documents that agree in one band are compared."""
    band_size: int = Field(6, ge=1, le=PERMUTATIONS)
    """How many of the 128 values make a band."""

    @model_validator(mode="after")
    def _bands_fit(self) -> Self:
        if self.bands * self.band_size > PERMUTATIONS:
            raise ValueError(f"bands × band_size must be at most {PERMUTATIONS}")
        return self


class SimHash(Section):
    """Near duplicates, by the Hamming distance of 64-bit hashes."""

    enabled: bool = False
    max_distance: int = Field(3, ge=0, le=6)
    """The bits in which a duplicate may differ from its survivor."""


class Encoder(Section):
    model: str
    """A sentence encoder: an ONNX file, or a `model.safetensors` with its `config.json` beside it."""
    tokenizer_file: str
    """Its `tokenizer.json`."""


def _on_hub(repository: str, weights: str) -> Encoder:
    return Encoder(model=f"hf://{repository}/{weights}", tokenizer_file=f"hf://{repository}/tokenizer.json")


class Semantic(Section):
    """Paraphrases within a crawl, by the cosine of sentence embeddings. Needs the `semantic` extra."""

    enabled: bool = False
    threshold: Share = 0.9
    """The cosine to its survivor from which a document is a duplicate."""
    english: Encoder = _on_hub("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    """The encoder for English."""
    multilingual: Encoder = _on_hub("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "model.safetensors")
    """The encoder for Chinese and every other language."""


class Templates(Section):
    """Lines that recur on many pages of one host are removed from all of them."""

    enabled: bool = True
    min_pages: int = Field(5, ge=2)
    """A template line is on at least this many of the host's pages, duplicates not counted."""
    min_share: Share = 0.1
    """And on at least this share of them: its inverse document frequency is at most -log of this."""


class Dedup(Section):
    """A cluster's survivor is from the most curated source; then the one with most words; then the smallest id."""

    enabled: bool = True
    mode: Literal["drop", "soft", "rehydrate"] = "drop"
    """`soft` keeps all n copies, each with weight 1/√n. `rehydrate` repeats the survivor by its cluster's size."""
    scope: Literal["all", "crawl"] = "all"
    """`crawl` keeps copies that lie in different crawls, as FineWeb does. They still share a split."""
    index: Literal["signatures", "bloom"] = "signatures"
    """How crawls are compared. `bloom` is far smaller, but neither verifies a match nor knows its id."""
    exact: bool = True
    """Documents with the same text."""
    minhash: MinHash = MinHash()
    simhash: SimHash = SimHash()
    semantic: Semantic = Semantic()
    repeated_lines: bool = True
    """Keep only the first of a line or paragraph that a prose document repeats."""
    templates: Templates = Templates()
    paragraphs: bool = False
    """Keep one copy of each paragraph of 8 words or more in a crawl."""
    sentence_runs: bool = False
    """Keep one copy of each run of three sentences in a crawl."""
    min_characters_left: PositiveInt = 200
    """A document that these removals leave shorter than this is dropped."""

    @property
    def encoder_files(self) -> list[str]:
        """The model and the tokenizer for English, and then for the other languages, if they are used."""
        encoders = [self.semantic.english, self.semantic.multilingual] if self.enabled and self.semantic.enabled else []
        return [file for encoder in encoders for file in (encoder.model, encoder.tokenizer_file)]

    @model_validator(mode="after")
    def _bloom_can_serve(self) -> Self:
        if self.index == "bloom" and (self.mode, self.scope, self.minhash.enabled) != ("drop", "all", True):
            raise ValueError('index "bloom" knows no clusters, so it needs mode "drop", scope "all" and MinHash')
        return self


class DedupRecipe(Section):
    dedup: Dedup = Dedup()


class DedupGates(Section):
    max_duplicate_share: Share = 0.9
    """The share of a crawl's documents that may be duplicates."""
    max_cluster_share: Share = 0.6
    """The share of a crawl's documents that its largest cluster may hold."""
    max_false_merges: Share = 0.05
    """The share of sampled MinHash matches whose true Jaccard similarity may be over 0.15 below the threshold."""
    max_duplicates_left: Share = 0.02
    """The share of sampled survivors for which a search of the whole crawl may find a duplicate."""
    max_source_loss: Share = 0.95
    """The share of a crawl that may go as near duplicates of other crawls. Exact copies do not count."""
