import polars as pl

from datapipe_assets.assets.scrubbed import safety_checked
from datapipe_assets.assets.special_tokens import SpecialTokens, special_tokens
from datapipe_assets.assets.support.checks import crawl_checks
from datapipe_assets.assets.tokenizer import TrainedTokenizer, tokenizer
from datapipe_assets.commit.gates import Ratio, rate_gate
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.stage import Column
from datapipe_assets.commit.summary import Counts
from datapipe_assets.recipe.tokenizer import Tokenizer
from datapipe_assets.resources.tokenizer_model import load_codec
from datapipe_assets.stages.tokenize.encode import Encoder
from datapipe_assets.steps.running import Output
from datapipe_assets.steps.step import step


class TokenCounts(Counts):
    text_bytes: dict[str, int] = {}
    """By language, as `tokens` is."""
    tokens: dict[str, int] = {}
    decoded: int = 0
    decoded_exactly: int = 0

    def bytes_per_token(self) -> dict[str, Ratio]:
        return {language: (size, self.tokens[language]) for language, size in sorted(self.text_bytes.items())}


_ROUND_TRIP = rate_gate(
    "round_trip",
    "Tokens decode to exactly their text, in a sample and in all documents that spell the end token.",
    bound="min_round_trip",
    rates=lambda counts: {"the share that decodes exactly": (counts.decoded_exactly, counts.decoded)},
    advice="The tokenizer changes text, as those do that fold case, drop newlines or lack byte fallback.",
    min_count=1,
)
_BYTES_PER_TOKEN = rate_gate(
    "bytes_per_token",
    "The tokenizer knows each language well enough to shorten it.",
    bound="min_bytes_per_token",
    rates=lambda counts: {f"bytes per token in language {key}": each for key, each in counts.bytes_per_token().items()},
    advice="Change `tokenizer.seed` to train the tokenizer again, on all that the home now holds.",
    min_count=1_000_000,
    style=".2f",
)


def _count(table: pl.DataFrame) -> TokenCounts:
    sizes = pl.col("text_bytes", "token_count").cast(pl.Int64).sum()
    languages = table.group_by(pl.col("language").fill_null("unknown")).agg(sizes).sort("language")
    return TokenCounts(
        text_bytes=dict(languages.select("language", "text_bytes").iter_rows()),
        tokens=dict(languages.select("language", "token_count").iter_rows()),
        decoded=table["round_trips"].count(),
        decoded_exactly=int(table["round_trips"].sum()),
    )


@step(
    needs=["id", "text"],
    group="tokenize",
    section="tokenizer",
    inputs=[tokenizer, special_tokens],
    waits_for=[safety_checked],
    drops=False,
    count=_count,
    decided_with=["language"],
    crawl_gates=[_ROUND_TRIP, _BYTES_PER_TOKEN],
    histograms=[Histogram("token_count", 10, 1_000_000, log=True)],
    columns={
        "tokens": Column(pl.Binary, "The token ids and the end token, as a .bin holds them.", internal=True),
        "token_count": Column(pl.UInt32, "The number of tokens, with the end token and any begin token."),
        "text_bytes": Column(pl.UInt32, "The text's size in UTF-8.", internal=True),
        "checksum": Column(pl.UInt64, "A hash of the text and the tokens.", internal=True),
        "round_trips": Column(pl.Boolean, "Whether the tokens decode to the text; null if not tried.", internal=True),
    },
)
def tokenized(
    documents: pl.DataFrame,
    tokenizer: Output[TrainedTokenizer],
    special_tokens: Output[SpecialTokens],
    encoding: Tokenizer,
) -> pl.DataFrame:
    """Each document's token ids."""
    codec, special = load_codec(tokenizer.read("model")), special_tokens.summary
    encoder = Encoder(codec, special.end, special.begin, encoding.subword_sampling)
    return encoder.encode_documents(documents, encoding.seed)


tokens_checked = crawl_checks(
    "tokens_checked", "How well the tokenizer serves the whole crawl, held against its bounds.", [tokenized]
)
