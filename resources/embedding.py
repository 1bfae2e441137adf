"""Sentence encoders, for semantic deduplication."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.model import ModelResource
from datapipe_assets.resources.model_file import ModelFile

_WINDOW_TOKENS, _WINDOWS, _WINDOW_CHARACTERS = 256, 3, 1200
Network = Callable[[np.ndarray], np.ndarray]
"""From token ids to a vector for each token."""


class EmbeddingModel(ModelResource):
    """Turns texts into vectors whose cosine says how alike they are in meaning."""

    def load(self, source: str) -> Any:
        if source.endswith(".safetensors"):
            self.locate(f"{source.rpartition('/')[0]}/config.json")
        return _load(source, self.locate(source))


@cache
def _load(source: str, file: ModelFile) -> Any:
    load = {".json": _load_tokenizer, ".safetensors": _load_torch}.get(file.path.suffix.lower(), _load_onnx)
    try:
        return load(file.path)
    except ImportError:
        raise ResourceError("Semantic deduplication needs the `semantic` extra: pip install '.[semantic]'.") from None
    except Exception as error:  # These libraries have no narrower common type.
        raise ResourceError(f"Model {source} cannot be loaded: {str(error).splitlines()[0]}") from None


def _load_tokenizer(path: Path) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_WINDOW_TOKENS)
    return tokenizer


def _load_onnx(path: Path) -> Network:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options)
    fillers: dict[str, Callable] = {
        "attention_mask": np.ones_like,
        "token_type_ids": np.zeros_like,
        "input_ids": np.asarray,
    }
    return lambda ids: session.run(None, {each.name: fillers[each.name](ids) for each in session.get_inputs()})[0]


def _load_torch(path: Path) -> Network:
    import torch
    from transformers import AutoModel
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    network = AutoModel.from_pretrained(path.parent).requires_grad_(False)
    return lambda ids: network(torch.from_numpy(ids)).last_hidden_state.numpy()


def encode(network: Network, tokenizer: Any, texts: Sequence[str]) -> np.ndarray:
    """The mean over a few windows, so that texts that only begin alike do not match."""
    vectors = np.zeros((len(texts), _embed(network, tokenizer, "").size), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        count = min(-(-len(text) // _WINDOW_CHARACTERS), _WINDOWS)
        for start in (len(text) * window // count for window in range(count)):
            vector += _embed(network, tokenizer, text[start : start + _WINDOW_CHARACTERS])
    return vectors


def _embed(network: Network, tokenizer: Any, text: str) -> np.ndarray:
    """One window at a time: padding would make a vector depend on its batch."""
    return network(np.array([tokenizer.encode(text).ids], np.int64))[0].mean(0)
