"""Finding a checkpoint and reading its small files, without PyTorch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from ..errors import InputError

MODEL_TYPES = ("cmlm", "marian")


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    config: dict[str, Any]

    @classmethod
    def find(cls, name: str | Path) -> "Checkpoint":
        """Open a folder, or download a model from the Hub."""
        folder = Path(name).expanduser()
        if not folder.is_dir():
            folder = _download(str(name))
        for pattern in ("config.json", "tokenizer.json", "*.safetensors"):
            if not any(folder.glob(pattern)):
                raise InputError(f"{name} has no {pattern}, so it is not a finished model from `hf-nat train`")
        try:
            config = json.loads((folder / "config.json").read_bytes())
        except ValueError as error:
            raise InputError(f"{folder / 'config.json'} is not valid JSON: {error}") from None
        if (kind := config.get("model_type")) not in MODEL_TYPES:
            raise InputError(f"{name} holds a model of type {kind!r}. hf-nat runs {' and '.join(MODEL_TYPES)} models")
        return cls(folder, config)

    def tokenizer(self) -> Tokenizer:
        path = self.folder / "tokenizer.json"
        try:
            tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # the library raises nothing more specific
            raise InputError(f"{path} is not a tokenizer: {error}") from None
        if (size := tokenizer.get_vocab_size()) != self.config["vocab_size"]:
            raise InputError(f"{path} has {size} tokens and the model {self.config['vocab_size']}: they do not match")
        return tokenizer


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    if name.count("/") != 1 or name.startswith((".", "/", "~")):
        raise InputError(f"{name} is neither a folder nor a Hub id such as owner/model")
    try:
        return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
    except (OSError, ValueError) as error:
        raise InputError(f"{name} is not a folder, and could not be fetched from the Hub: {error}") from None
