"""Opens a dataset's folder with megatron-core's own classes, as a training run would."""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from megatron.core.datasets.blended_megatron_dataset_builder import BlendedMegatronDatasetBuilder
from megatron.core.datasets.gpt_dataset import GPTDataset, GPTDatasetConfig
from megatron.core.datasets.utils import get_blend_from_list


def build_datasets(folder: Path, cache: Path, length: int, samples: int, **options: bool) -> list[Any]:
    """The train, valid and test datasets of `blend.json`, with this many samples each."""
    described = json.loads((folder / "dataset.json").read_text())["tokenizer"]
    end = described["end_token_id"]
    tokenizer = SimpleNamespace(vocab_size=described["vocab_size"], eod=end, eos=end, unique_identifiers=described)
    blends = json.loads((folder / "blend.json").read_text())
    config = GPTDatasetConfig(
        random_seed=0,
        sequence_length=length,
        blend_per_split=[get_blend_from_list(blends[split]) for split in ("train", "valid", "test")],
        path_to_cache=str(cache),
        tokenizer=tokenizer,
        **{"reset_position_ids": False, **options},
        reset_attention_mask=False,
        eod_mask_loss=False,
        create_attention_mask=False,
    )
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        return BlendedMegatronDatasetBuilder(GPTDataset, [samples] * 3, lambda: True, config).build()
    finally:
        torch.distributed.destroy_process_group()
