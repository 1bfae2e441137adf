"""Opens a dataset with megatron-core's own classes, from the command line that the dataset's card gives."""

import argparse
import json
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from megatron.core.datasets.blended_megatron_dataset_builder import BlendedMegatronDatasetBuilder
from megatron.core.datasets.gpt_dataset import GPTDataset, GPTDatasetConfig
from megatron.core.datasets.utils import get_blend_from_list
from megatron.core.tokenizers.text.utils.build_tokenizer import build_tokenizer

_UNSET = ("vocab_file", "merge_file", "tokenizer_special_tokens", "tokenizer_metadata")
_FALSE = ("trust_remote_code", "tokenizer_hf_use_fast", "tokenizer_hf_include_special_tokens")


def card_arguments(folder: Path) -> list[argparse.Namespace]:
    """The options that bear on data, of each command in the card. `folder` lies in a home's store."""
    card = folder.parents[2] / "reports" / folder.parent.name / folder.name / "README.md"
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for option in ("per-split-data-args-path", "tokenizer-type", "tokenizer-model"):
        parser.add_argument(f"--{option}", required=True)
    for option in ("seq-length", "global-batch-size", "train-iters"):
        parser.add_argument(f"--{option}", type=int, required=True)
    for option in ("reset-position-ids", "reset-attention-mask", "eod-mask-loss", "tokenizer-sentencepiece-legacy"):
        parser.add_argument(f"--{option}", action="store_true")
    parser.set_defaults(**dict.fromkeys(_UNSET), **dict.fromkeys(_FALSE, False))
    commands = re.findall(r"pretrain_gpt\.py ((?:.*\\\n)*.*)", card.read_text().replace("$DATA", str(folder)))
    return [parser.parse_known_args(shlex.split(command.replace("\\\n", "")))[0] for command in commands]


@contextmanager
def one_process_group() -> Iterator[None]:
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        yield
    finally:
        torch.distributed.destroy_process_group()


def build_datasets(arguments: argparse.Namespace, cache: Path, samples: int, **changes: object) -> list[Any]:
    """The train, valid and test datasets, with this many samples each, as `pretrain_gpt.py` builds them."""
    blends = json.loads(Path(arguments.per_split_data_args_path).read_text())
    settings = {
        "random_seed": 0,
        "sequence_length": arguments.seq_length,
        "blend_per_split": [get_blend_from_list(blends[split]) for split in ("train", "valid", "test")],
        "path_to_cache": str(cache),
        "tokenizer": build_tokenizer(arguments),
        "reset_position_ids": arguments.reset_position_ids,
        "reset_attention_mask": arguments.reset_attention_mask,
        "eod_mask_loss": arguments.eod_mask_loss,
    }
    config = GPTDatasetConfig(**settings | changes)
    with one_process_group():
        return BlendedMegatronDatasetBuilder(GPTDataset, [samples] * 3, lambda: True, config).build()
