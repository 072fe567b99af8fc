"""Exported graphs, kept in the Hugging Face assets cache so that a model's folder is never written to."""

import hashlib
import logging
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub.constants import HF_ASSETS_CACHE

from .checkpoint import Checkpoint

logger = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parents[1]
_GRAPH_SOURCES = ("models/*.py", "translation/export.py", "translation/quantization.py")
_DIGEST_BYTES = hashlib.sha256().digest_size


def cached_graph(checkpoint: Checkpoint, decoding: Mapping[str, Any]) -> bytes:
    """The int8 graph of a checkpoint, exported now unless a sound copy is in the cache."""
    path = Path(HF_ASSETS_CACHE, "hf-nat", f"{_key(checkpoint, decoding)}.graph")
    try:
        entry = path.read_bytes()
        if hashlib.sha256(graph := entry[_DIGEST_BYTES:]).digest() == entry[:_DIGEST_BYTES]:
            return graph
    except OSError:
        pass

    from .export import export_int8

    logger.info("Exporting the model to int8. This is done once for each model and decoding setting")
    graph = export_int8(checkpoint, decoding)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        draft.write_bytes(hashlib.sha256(graph).digest() + graph)
        draft.replace(path)
    except OSError as error:
        logger.warning("Cannot keep the export for next time: %s. Set HF_ASSETS_CACHE to a writable folder", error)
    return graph


def _key(checkpoint: Checkpoint, decoding: Mapping[str, Any]) -> str:
    """A hash of all that goes into the graph: the weights, the settings, and the code that is traced."""
    paths = [path for pattern in ("*config.json", "*.safetensors") for path in sorted(checkpoint.folder.glob(pattern))]
    paths += [path for pattern in _GRAPH_SOURCES for path in sorted(_PACKAGE.glob(pattern))]
    key = hashlib.sha256(repr(sorted(decoding.items())).encode())
    for path in paths:
        with path.open("rb") as stream:
            key.update(hashlib.file_digest(stream, "sha256").digest())
    return key.hexdigest()
