"""Converting a Marian or Secoco model for CTranslate2."""

import io
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import torch
from ctranslate2.converters import Converter
from ctranslate2.converters.transformers import BartLoader

from ..losses.projection import BANNED
from .checkpoint import Checkpoint
from .torch_runtime import load_model


class _Marian(Converter):
    """The stock converter assumes one vocabulary, and a zero start embedding that any stock training step spoils."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint

    @torch.no_grad()
    def _load(self) -> Any:
        model, vocabulary = load_model(self._checkpoint), self._checkpoint.vocabulary()
        config = model.config
        config.normalize_before = config.normalize_embedding = False
        model.final_logits_bias[0, config.pad_token_id] = BANNED
        spec = BartLoader().get_model_spec(model)
        source, target = (
            tokens + [f"<spare {index}>" for index in range(len(tokens), len(layer.weight))]
            for tokens, layer in (
                (vocabulary.source_tokens, model.get_input_embeddings()),
                (vocabulary.target_tokens, model.lm_head),
            )
        )
        spec.register_source_vocabulary(source)
        spec.register_target_vocabulary(target)
        spec.config.decoder_start_token = target[config.decoder_start_token_id]
        return spec


def convert(checkpoint: Checkpoint, folder: Path, quantization: str | None = None) -> None:
    _Marian(checkpoint).convert(str(folder), quantization=quantization, force=True)


def export_archive(checkpoint: Checkpoint) -> bytes:
    stream = io.BytesIO()
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(stream, "w") as archive:
        convert(checkpoint, folder := Path(scratch, "model"))
        for path in folder.iterdir():
            archive.write(path, path.name)
    return stream.getvalue()
