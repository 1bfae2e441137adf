"""Hugging Face sequence classifiers and reward models, an optional extra. Does not import Dagster."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.model_file import ModelFile, locate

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
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            model, report = AutoModelForSequenceClassification.from_pretrained(folder, output_loading_info=True)
        except Exception as error:  # each weight format's reader has errors of its own
            raise ResourceError(f"Model {folder} cannot be loaded: {str(error).splitlines()[0]}") from error
        if report["missing_keys"]:
            raise ResourceError(f"Model {folder} is not a trained sequence classifier: its scores would be random.")
        # Reward models built on text generators come without a padding token.
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        model.config.pad_token_id = self._tokenizer.pad_token_id
        self._model = model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu").eval()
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
        """A row for each text, from its first `max_tokens` tokens."""
        import torch

        logits = np.empty((len(texts), len(self.labels)), np.float32)
        limit = min(max_tokens, self._tokenizer.model_max_length)
        # Texts of like length share a batch, which saves padding.
        order = np.argsort([len(text) for text in texts], kind="stable")
        for start in range(0, len(texts), batch_size):
            rows = order[start : start + batch_size]
            batch = [texts[row][: 20 * limit] or " " for row in rows]
            tokens = self._tokenizer(batch, truncation=True, max_length=limit, padding=True, return_tensors="pt")
            with torch.inference_mode():
                logits[rows] = self._model(**tokens.to(self._model.device)).logits.float().cpu().numpy()
        return logits


@cache
def load_transformer(folder: ModelFile) -> Transformer:
    return Transformer(folder.path)


def locate_transformer(source: str) -> ModelFile:
    """`source` is `hf://OWNER/REPO` or a folder. The checksum covers the weights, configuration and vocabulary."""
    folder = _download(source) if source.startswith("hf://") else Path(source).expanduser()
    files = sorted(path for pattern in [*_MODEL_FILES, "pytorch_model*.bin"] for path in folder.glob(pattern))
    if folder / "config.json" not in files:
        raise ResourceError(f"Model {source} is not a folder with a config.json. Write a hub name as hf://OWNER/REPO.")
    checksums = " ".join(locate(str(path)).sha256 for path in files)
    return ModelFile(folder, hashlib.sha256(checksums.encode()).hexdigest())


@cache
def _download(source: str) -> Path:
    from huggingface_hub import snapshot_download

    name = source.removeprefix("hf://")
    try:
        folder = Path(snapshot_download(name, allow_patterns=_MODEL_FILES))
        if not any(folder.glob("*.safetensors")):
            snapshot_download(name, allow_patterns="pytorch_model*.bin")
    except (OSError, ValueError) as error:
        raise ResourceError(f"Model {source} cannot be read: {str(error).splitlines()[0]}") from error
    return folder
