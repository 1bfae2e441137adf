import polars as pl

from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.assets.tokenizer import tokenizer
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.gates import Ratio, rate_gate
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally, count_of
from datapipe_assets.commit.work import Work
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.resources.tokenizer_model import load_codec
from datapipe_assets.stages.tokenize.encode import encode_documents

_FROM_TEXT = {"scrubbed": ["text"]}


def bytes_per_token(tally: Tally) -> dict[str, Ratio]:
    """By language, from this stage's tally."""
    return {language: (size, tally["tokens"][language]) for language, size in tally.get("text_bytes", {}).items()}


ROUND_TRIP = rate_gate(
    "round_trip",
    "Tokens decode to exactly their text, in a sample and in all documents that spell the end token.",
    bound="min_round_trip",
    rates=lambda tally: {
        "the share that decodes exactly": (count_of(tally, "round_trips", "exact"), count_of(tally, "round_trips"))
    },
    advice="The tokenizer changes text, as those do that fold case, drop newlines or lack byte fallback.",
    min_count=1,
)
BYTES_PER_TOKEN = rate_gate(
    "bytes_per_token",
    "The tokenizer knows each language well enough to shorten it.",
    bound="min_bytes_per_token",
    rates=lambda tally: {f"bytes per token in language {key}": ratio for key, ratio in bytes_per_token(tally).items()},
    advice="Change `tokenizer.seed` to train the tokenizer again, on all that the home now holds.",
    min_count=1_000_000,
    style=".2f",
)


@stage(
    group="tokenize",
    grain=Grain.SHARD,
    version=1,
    inputs=[scrubbed, language_tagged, tokenizer],
    settings=lambda recipe: recipe.tokenizer.model_dump(include={"end_token", "subword_sampling", "seed"}),
    columns={
        "tokens": Column(pl.Binary, "The token ids and the end token, as a .bin holds them.", _FROM_TEXT),
        "token_count": Column(pl.UInt32, "The number of tokens, with the end token.", _FROM_TEXT),
        "text_bytes": Column(pl.UInt32, "The text's size in UTF-8.", _FROM_TEXT),
        "checksum": Column(pl.UInt64, "A hash of the text and the tokens.", _FROM_TEXT),
        "round_trips": Column(pl.Boolean, "Whether the tokens decode to the text; null if not tried.", _FROM_TEXT),
        "language": Column(pl.String, "The document's language.", {"language_tagged": ["language"]}),
    },
    gates=[ROUND_TRIP, BYTES_PER_TOKEN],
    histograms=[Histogram("token_count", 10, 1_000_000, log=True)],
)
def tokenized(work: Work) -> Tally:
    """Each document's token ids."""
    model = work.output(tokenizer).files["model"]
    content = work.read_bytes(model)

    def encode(chunk: Chunk) -> pl.DataFrame:
        rows = chunk.rows({scrubbed: ["text"], language_tagged: ["language"]})
        tokens = chunk.measure(rows, lambda rows: encode_documents(rows, load_codec(content), work.recipe.tokenizer))
        return tokens.with_columns(fate=pl.lit(KEPT), language=rows["language"])

    return work.map_chunks(encode, measured_by=(model.sha256, work.stage.settings(work.recipe)), tally=_count)


def _count(table: pl.DataFrame) -> Tally:
    sizes = pl.col("text_bytes", "token_count").cast(pl.Int64).sum()
    languages = table.group_by(pl.col("language").fill_null("unknown")).agg(sizes).sort("language")
    exact = int(table["round_trips"].sum())
    return {
        "text_bytes": dict(languages.select("language", "text_bytes").iter_rows()),
        "tokens": dict(languages.select("language", "token_count").iter_rows()),
        "round_trips": {"exact": exact, "changed": table["round_trips"].count() - exact},
    }
