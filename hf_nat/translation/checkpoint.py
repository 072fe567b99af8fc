"""Finding a checkpoint or an export and reading its small files, without PyTorch."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from ..data.vocabulary import Vocabulary, load_vocabulary
from ..errors import InputError

MODEL_TYPES = ("cmlm", "secoco", "marian")
EXPORT_VERSION = 2  # which added the output `scores` to model.onnx
EXPORT_FILES = {"onnx": "model.onnx", "ctranslate2": "model.bin"}
# Many OPUS-MT models have no other weights. Transformers reads tensors from it and runs nothing.
_OLD_WEIGHTS = "pytorch_model.bin"


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    config: dict[str, Any]

    @classmethod
    def find(cls, name: str | Path) -> "Checkpoint":
        """Open a folder, or download a model from the Hub."""
        folder = model_folder(name)
        if not (folder / "config.json").is_file():
            raise InputError(f"{name} has no config.json, so it is not a finished model")
        checkpoint = cls(folder, read_json(folder / "config.json"))
        if (kind := checkpoint.config.get("model_type")) not in MODEL_TYPES:
            raise InputError(f"{name} holds a model of type {kind!r}. hf-nat runs {', '.join(MODEL_TYPES)} models")
        if checkpoint.config.get("export_version", 0) > EXPORT_VERSION:
            raise InputError(f"{name} was exported by a later hf-nat. Upgrade hf-nat")
        if not checkpoint.weight_files:
            raise InputError(
                f"{name} has no {EXPORT_FILES.get(checkpoint.export, '*.safetensors')}: its weights are missing"
            )
        return checkpoint

    @property
    def export(self) -> str:
        """The runtime that `hf-nat export` wrote this folder for, or nothing."""
        return self.config.get("export", "")

    @property
    def weight_files(self) -> list[Path]:
        found = sorted(self.folder.glob(EXPORT_FILES.get(self.export, "*.safetensors")))
        return found or list(self.folder.glob(_OLD_WEIGHTS) if self.config["model_type"] == "marian" else [])

    @property
    def has_edit_heads(self) -> bool:
        return not self.export and (self.config["model_type"] == "secoco" or self.config.get("edit_heads", False))

    def generation_config(self) -> dict[str, Any]:
        path = self.folder / "generation_config.json"
        return read_json(path) if path.exists() else self.config

    def vocabulary(self) -> Vocabulary:
        vocabulary = load_vocabulary(self.folder)
        tokens, config = vocabulary.source_tokens, self.config
        # `resize_token_embeddings` may have rounded the size up.
        if not len(tokens) <= config["vocab_size"] < len(tokens) + 128:
            problem = f"has {len(tokens)} tokens and the model {config['vocab_size']}"
        elif config.get("vocabulary_digest", digest := vocabulary_digest(tokens, config)) != digest:
            problem = "is not the one that the model was trained with"
        else:
            return vocabulary
        raise InputError(f"The tokenizer in {self.folder} {problem}: they do not match")

    def array(self, name: str) -> np.ndarray | None:
        for path in self.folder.glob("*.safetensors"):
            try:
                with safe_open(path, "np") as stream:
                    if name in stream.keys():  # noqa: SIM118
                        return stream.get_tensor(name)
            except SafetensorError as error:
                raise InputError(f"Cannot load the model in {path}: {error}") from None
        return None


def vocabulary_digest(tokens: list[str], config: dict[str, Any]) -> str:
    """Tells two tokenizers of one size apart. Tokens added after padding, the last learnt one, do not change it."""
    return hashlib.sha256(json.dumps(tokens[: config["pad_token_id"] + 1]).encode()).hexdigest()[:16]


def read_json(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(found, dict):
        raise InputError(f"{path} must hold a JSON object")
    return found


def model_folder(name: str | Path) -> Path:
    """The folder itself, or the local copy of a Hub repository. Code is never fetched."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    from huggingface_hub import snapshot_download

    if str(name).count("/") != 1 or str(name).startswith((".", "/", "~")):
        raise InputError(f"{name} is neither a folder nor a Hub id such as owner/model")
    patterns = ["*.json", "*.safetensors", "*.spm", "*.model", "*.txt", "*.npz", *EXPORT_FILES.values()]
    try:
        folder = Path(snapshot_download(str(name), allow_patterns=patterns, ignore_patterns=["*/*"]))
        if not any(folder.glob("*.safetensors")):
            snapshot_download(str(name), revision=folder.name, allow_patterns=["pytorch_model*.bin"])
        return folder
    except (OSError, ValueError) as error:
        raise InputError(f"{name} is not a folder, and could not be fetched from the Hub: {error}") from None
