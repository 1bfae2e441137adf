import json

import polars as pl

from datapipe_assets.assets.tokenizer import tokenizer
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain, Partition
from datapipe_assets.recipe.tokenizer import Tokenizer
from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.tokenizer import TokenizerModel
from datapipe_assets.resources.tokenizer_model import Codec, JsonCodec, NamedTokens, load_codec
from datapipe_assets.stages.tokenize.special import Token, find_special_tokens


class SpecialTokens(Summary):
    end: Token
    begin: Token | None = None
    needs_config: bool
    """Whether a program finds the end token only in `tokenizer_config.json`, and not in the model's own file."""


def _fingerprint(plan: Plan) -> str:
    """Like the tokenizer's, it does not depend on the crawls. A file on the hub is asked for once, not at each plan."""
    source = _source_to_look_beside(plan.recipe.tokenizer)
    configured = _resource(plan).configured_tokens(source) if source and not source.startswith("hf://") else source
    return digest(plan.fingerprint(tokenizer, Partition()), plan.arguments.method(special_tokens), configured)


@stage(
    group="tokenize",
    grain=Grain.DATASET,
    section="tokenizer",
    inputs=[tokenizer],
    frozen=_fingerprint,
    columns={"config": Column(pl.Binary, "A tokenizer_config.json that names them.")},
)
def special_tokens(work: Work, encoding: Tokenizer) -> SpecialTokens:
    """The token that ends each document, and the one that begins it, if any."""
    codec, configured = load_codec(work.files.read_bytes(work.file(tokenizer, "model"))), NamedTokens()
    if source := _source_to_look_beside(work.plan.recipe.tokenizer):
        try:
            configured = _resource(work.plan).configured_tokens(source)
        except ResourceError as error:
            if not source.startswith("hf://"):
                raise
            work.log.warning(f"{error} So the end token is taken from the tokenizer's own file.")
    end, begin = find_special_tokens(codec, encoding, configured)
    if (earlier := work.summary(tokenizer).earlier_end_token_id) not in (None, end.id) and not encoding.end_token:
        work.log.warning(
            f"Documents now end with {end.text} (id {end.id}), as the tokenizer's makers name it. In this home's "
            f"earlier datasets they end with id {earlier}. To keep that one, name it in `tokenizer.end_token`."
        )
    work.write("config", _config_file(codec, end, begin))
    return SpecialTokens(end=end, begin=begin, needs_config=codec.own_tokens.end != end.text)


def _source_to_look_beside(settings: Tokenizer) -> str | None:
    return settings.model if not settings.end_token or settings.begin_token is True else None


def _resource(plan: Plan) -> TokenizerModel:
    return plan.arguments.resources.get(TokenizerModel.key()) or TokenizerModel()


def _config_file(codec: Codec, end: Token, begin: Token | None) -> bytes:
    """With it, `AutoTokenizer` opens the dataset's folder, and so does Megatron."""
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast" if isinstance(codec, JsonCodec) else "SentencePieceBackend",
        "eos_token": end.text,
        **({"bos_token": begin.text} if begin else {}),
        "clean_up_tokenization_spaces": False,
    }
    return json.dumps(config, indent=2, ensure_ascii=False).encode() + b"\n"
