"""Exports, kept in the Hugging Face assets cache so that a model's folder is never written to."""

import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub.constants import HF_ASSETS_CACHE

from ..files import write_atomically
from .checkpoint import Checkpoint

logger = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parents[1]
_GRAPH_SOURCES = (
    "models/*.py",
    "translation/*_export.py",
    "translation/onnx_attention.py",
    "translation/quantization.py",
)
_DIGEST_BYTES = hashlib.sha256().digest_size


def cached_export(checkpoint: Checkpoint, kind: str, decoding: Mapping[str, Any] | None = None) -> bytes:
    """A checkpoint's "search", "candidates", "proposals" or "ctranslate2" export, from the cache if it is sound."""
    path = Path(HF_ASSETS_CACHE, "hf-nat", f"{_key(checkpoint, decoding or {})}.{kind}")
    try:
        entry = path.read_bytes()
        if hashlib.sha256(graph := entry[_DIGEST_BYTES:]).digest() == entry[:_DIGEST_BYTES]:
            return graph
    except OSError:
        pass

    logger.info("Exporting the model. This is done once for each model and decoding setting")
    graph = _export(checkpoint, kind, decoding or {})
    try:
        write_atomically(path, hashlib.sha256(graph).digest() + graph)
    except OSError as error:
        logger.warning("Cannot keep the export for next time: %s. Set HF_ASSETS_CACHE to a writable folder", error)
    return graph


def _export(checkpoint: Checkpoint, kind: str, decoding: Mapping[str, Any]) -> bytes:
    if kind == "ctranslate2":
        from .ctranslate2_export import export_archive

        return export_archive(checkpoint)
    from .onnx_export import export_proposals, export_search

    return (
        export_proposals(checkpoint) if kind == "proposals" else export_search(checkpoint, decoding, kind != "search")
    )


def _key(checkpoint: Checkpoint, decoding: Mapping[str, Any]) -> str:
    """A hash of all that goes into the graph: the weights, the settings, and the code that is traced."""
    paths = sorted(checkpoint.folder.glob("*.json")) + checkpoint.weight_files
    paths += [path for pattern in _GRAPH_SOURCES for path in sorted(_PACKAGE.glob(pattern))]
    key = hashlib.sha256(repr(sorted(decoding.items())).encode())
    for path in paths:
        with path.open("rb") as stream:
            key.update(hashlib.file_digest(stream, "sha256").digest())
    return key.hexdigest()
