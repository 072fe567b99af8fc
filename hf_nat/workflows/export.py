"""Writing a model for another engine."""

import json
import shutil
from pathlib import Path
from typing import Any

from ..data.vocabulary import TOKENIZER_FILES
from ..errors import InputError
from ..files import new_folder
from ..translation import known_words
from ..translation.checkpoint import EXPORT_FILES, EXPORT_VERSION, Checkpoint, read_json
from ..translation.onnx_export import export_search
from ..translation.runtimes import require_ctranslate2
from ..translation.torch_runtime import load_model
from .new_model import convert

_NOT_EXPORTED = ("auto_map", "custom_pipelines", "edit_thresholds", "lexicon_bytes", "edit_heads", "architectures")


def export(
    model: str | Path, output_dir: str | Path, format: str | None = None, quantization: str | None = None
) -> None:
    """`format` is onnx for a CMLM, and ctranslate2 or marian for the others. No export has the edit heads."""
    checkpoint = Checkpoint.find(model)
    checkpoint.vocabulary()  # refuses one that does not match
    formats = ("onnx",) if checkpoint.config["model_type"] == "cmlm" else ("ctranslate2", "marian")
    if (format := format or formats[0]) not in formats:
        raise InputError(f"{model} can be exported as {' or '.join(formats)}, not as {format}")
    if quantization and format != "ctranslate2":
        raise InputError("--quantization is for the ctranslate2 format")
    if format == "ctranslate2":
        require_ctranslate2()
    with new_folder(output_dir) as folder:
        if format == "marian":
            convert(load_model(checkpoint), "marian", None).save_pretrained(folder)
        else:
            config = {name: value for name, value in checkpoint.config.items() if name not in _NOT_EXPORTED}
            config |= _write_engine_files(checkpoint, folder, format, quantization)
            config |= {"export": format, "export_version": EXPORT_VERSION}
            (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
        for name in (*TOKENIZER_FILES, "generation_config.json", known_words.FILE):
            if (checkpoint.folder / name).exists() and not (folder / name).exists():
                shutil.copyfile(checkpoint.folder / name, folder / name)


def _write_engine_files(checkpoint: Checkpoint, folder: Path, format: str, quantization: str | None) -> dict[str, Any]:
    """Returns what the engine needs in config.json, which it shares with us."""
    if format == "onnx":
        (folder / EXPORT_FILES[format]).write_bytes(export_search(checkpoint, {}))
        return {}
    from ..translation import ctranslate2_export

    ctranslate2_export.convert(checkpoint, folder, quantization)
    return read_json(folder / "config.json") | {"model_type": "marian"}
