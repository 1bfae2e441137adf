"""Hugging Face sequence classifiers and reward models, an optional extra. Does not import Dagster."""

import hashlib
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.model_file import ModelFile, hub_errors, locate

if TYPE_CHECKING:
    import torch

_MOST_CHARACTERS_IN_A_TOKEN = 20
_MODEL_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]


class Transformer:
    def __init__(self, folder: Path) -> None:
        try:
            import torch
            from transformers import AutoModelForSequenceClassification, AutoTokenizer
            from transformers.utils.logging import disable_progress_bar
        except ImportError as error:
            advice = "install the extra with `pip install 'datapipe[scorers]'`"
            raise ResourceError(f"Model {folder} needs {error.name}: {advice}.") from error
        disable_progress_bar()
        device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        self._half_type = _half_type(device)
        # On a CPU, weights that were saved in half precision would be slower, and round coarsely.
        weights = "auto" if self._half_type else torch.float32
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            model, report = AutoModelForSequenceClassification.from_pretrained(
                folder, dtype=weights, output_loading_info=True
            )
        except Exception as error:  # each weight format's reader has errors of its own
            raise ResourceError(f"Model {folder} cannot be loaded: {str(error).splitlines()[0]}") from error
        if report["missing_keys"]:
            raise ResourceError(f"Model {folder} is not a trained sequence classifier: its scores would be random.")
        # Reward models built on text generators come without a padding token.
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        model.config.pad_token_id = self._tokenizer.pad_token_id
        self._model = model.to(device).eval()
        positions = getattr(model.config, "max_position_embeddings", None) or 0
        self._most_tokens = min(most for most in (self._tokenizer.model_max_length, positions) if most > 0)
        self._folder = folder
        self.labels: list[str] = [model.config.id2label[index] for index in range(model.config.num_labels)]
        self.has_exclusive_labels = len(self.labels) > 1 and model.config.problem_type != "multi_label_classification"

    def index_of(self, label: str) -> int:
        """A model with one output needs no label."""
        if len(self.labels) == 1 and not label:
            return 0
        if label not in self.labels:
            raise ResourceError(f"Model {self._folder} has no label {label!r}. Its labels: {', '.join(self.labels)}.")
        return self.labels.index(label)

    def logits(self, texts: list[str], batch_size: int, max_tokens: int) -> np.ndarray:
        """A row for each text, from its first `max_tokens` tokens. The batch changes it only by rounding."""
        import torch

        logits = np.empty((len(texts), len(self.labels)), np.float32)
        limit, device = min(max_tokens, self._most_tokens), self._model.device
        encoded = [self._encode(text, limit) for text in texts]
        # Texts with about as many tokens share a batch, which saves padding.
        order = np.argsort([len(tokens["input_ids"]) for tokens in encoded], kind="stable")
        with torch.inference_mode(), torch.autocast(device.type, self._half_type, enabled=bool(self._half_type)):
            for start in range(0, len(texts), batch_size):
                rows = order[start : start + batch_size]
                # Padding on the left would shift the positions of a text's tokens.
                batch = self._tokenizer.pad([encoded[row] for row in rows], padding_side="right", return_tensors="pt")
                logits[rows] = self._model(**batch.to(device)).logits.float().cpu().numpy()
        return logits

    def _encode(self, text: str, limit: int) -> Mapping[str, list[int]]:
        # Cut first, so that a whole book is not tokenized for the sake of its first page.
        tokens = self._tokenizer(text[: _MOST_CHARACTERS_IN_A_TOKEN * limit] or " ", truncation=True, max_length=limit)
        # A model cannot run on no tokens at all.
        return dict(tokens if tokens["input_ids"] else self._tokenizer(self._tokenizer.pad_token))


def _half_type(device: "torch.device") -> "torch.dtype | None":
    """The type for mixed precision: bfloat16, which cannot overflow, where the GPU has it. None on a CPU."""
    import torch

    if device.type == "cpu":
        return None
    has_bfloat16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if has_bfloat16 else torch.float16


@cache
def load_transformer(folder: ModelFile) -> Transformer:
    return Transformer(folder.path)


def locate_transformer(source: str) -> ModelFile:
    """`source` is `hf://OWNER/REPO[@REVISION]` or a folder. The checksum covers weights, settings and vocabulary."""
    folder = _download(source) if source.startswith("hf://") else Path(source).expanduser()
    files = sorted(path for pattern in [*_MODEL_FILES, "pytorch_model*.bin"] for path in folder.glob(pattern))
    if folder / "config.json" not in files:
        raise ResourceError(f"Model {source} is not a folder with a config.json. Write a hub name as hf://OWNER/REPO.")
    checksums = " ".join(locate(str(path)).sha256 for path in files)
    return ModelFile(folder, hashlib.sha256(checksums.encode()).hexdigest())


@cache
def _download(source: str) -> Path:
    from huggingface_hub import parse_hf_uri, snapshot_download

    try:
        with hub_errors():
            uri = parse_hf_uri(source)
            if uri.path_in_repo:
                raise ValueError("name a whole repository, as hf://OWNER/REPO or hf://OWNER/REPO@REVISION")
            download = partial(snapshot_download, uri.id, repo_type=uri.type, revision=uri.revision)
            folder = Path(download(allow_patterns=_MODEL_FILES))
            if not any(folder.glob("*.safetensors")):
                download(allow_patterns="pytorch_model*.bin")
    except OSError as error:
        raise ResourceError(f"Model {source} cannot be read: {error}") from None
    return folder
