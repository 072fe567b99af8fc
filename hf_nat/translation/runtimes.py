"""Choosing what runs a checkpoint. Each runtime is imported only if it is chosen."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, Protocol

from ..data.vocabulary import Vocabulary
from ..errors import InputError
from .checkpoint import EXPORT_FILES, Checkpoint
from .correction import Proposer
from .export_cache import cached_export
from .reranking import Reranker, Scored

RUNTIMES = ("auto", "onnx", "ctranslate2", "torch", "cuda-graphs")
_RERANKED_CANDIDATES = 5


class Runtime(Protocol):
    def run(self, rows: list[list[int]]) -> list[list[int]]:
        """Translate each sentence of ids. A result may have special tokens anywhere."""

    def run_scored(self, rows: list[list[int]]) -> list[Scored]:
        """The same, each with its mean log-probability."""


def choose_runtime(checkpoint: Checkpoint, wanted: str, device: str | None, decoding: Mapping[str, Any]) -> str:
    if wanted not in RUNTIMES:
        raise InputError(f"Unknown runtime {wanted!r}. The runtimes are {', '.join(RUNTIMES)}")
    fast = "onnx" if checkpoint.config["model_type"] == "cmlm" else "ctranslate2"
    on_cpu = device in (None, "cpu")
    if checkpoint.export and (wanted not in ("auto", fast) or not on_cpu or fast == "onnx" and decoding):
        raise InputError(f"{checkpoint.folder} is an export: it runs on {fast} on a CPU, as it was exported")
    if wanted == "cuda-graphs":
        if not (checkpoint.config.get("upsampling") and (device or "").startswith("cuda")):
            raise InputError("The cuda-graphs runtime needs a CMLM with upsampling, and a device such as cuda")
        return wanted
    if wanted not in ("auto", "torch") and (wanted != fast or not on_cpu):
        raise InputError(f"The {wanted} runtime cannot run this model on this device. Use the torch runtime")
    if wanted == "torch" or not on_cpu:
        return "torch"
    if fast == "onnx":
        return fast
    if wanted == fast or checkpoint.export:
        require_ctranslate2()
        return fast
    if not find_spec("ctranslate2"):
        return "torch"
    from .ctranslate2_runtime import unsupported_settings

    return "torch" if unsupported_settings(checkpoint, decoding) else fast


def require_ctranslate2() -> None:
    if not find_spec("ctranslate2"):
        raise InputError("CTranslate2 is not installed. Run: pip install 'hf-nat[ctranslate2]'")


def open_runtime(
    name: str,
    checkpoint: Checkpoint,
    vocabulary: Vocabulary,
    device: str | None,
    threads: int | None,
    decoding: Mapping[str, Any],
    graph_kind: str = "search",
) -> Any:
    if name == "onnx":
        from .onnx_runtime import OnnxRuntime

        exported = checkpoint.folder / EXPORT_FILES[name]
        graph = exported.read_bytes() if checkpoint.export else cached_export(checkpoint, graph_kind, decoding)
        return OnnxRuntime(graph, checkpoint.config, threads)
    if name == "ctranslate2":
        from .ctranslate2_runtime import CTranslate2Runtime

        return CTranslate2Runtime(checkpoint, vocabulary, decoding, threads)
    from .torch_runtime import TorchRuntime, load_model

    return TorchRuntime(load_model(checkpoint, device), decoding, graphs=name == "cuda-graphs")


def open_reranker(
    name: str,
    checkpoint: Checkpoint,
    vocabulary: Vocabulary,
    judge: Checkpoint,
    device: str | None,
    threads: int | None,
    decoding: Mapping[str, Any],
) -> Runtime:
    """`checkpoint` on the runtime `name`, with `judge` to choose among its candidates."""
    if checkpoint.config["model_type"] != "cmlm" or checkpoint.export or judge.config["model_type"] == "cmlm":
        raise InputError("Reranking needs a CMLM that is not an export, and a Marian or Secoco model as the reranker")
    for side in ("source_lang", "target_lang"):
        if len({checkpoint.config.get(side), judge.config.get(side)} - {None}) > 1:
            raise InputError(
                f"The reranker's {side} is {judge.config[side]}, and the model's {checkpoint.config[side]}"
            )
    decoding = {"length_candidates": _RERANKED_CANDIDATES, **decoding}
    writer = open_runtime(name, checkpoint, vocabulary, device, threads, decoding, "candidates")
    chosen = choose_runtime(judge, "auto" if name == "onnx" else "torch", device, {})
    rater = open_runtime(chosen, judge, own := judge.vocabulary(), device, threads, {})
    return Reranker(writer.outputs, vocabulary, rater.rate, own, judge.config["max_position_embeddings"] - 1)


def open_proposer(checkpoint: Checkpoint, on_torch: bool, device: str | None, threads: int | None) -> Proposer:
    if on_torch:
        from .torch_runtime import load_model, torch_proposer

        return torch_proposer(load_model(checkpoint, device))
    from .onnx_runtime import OnnxRuntime

    return OnnxRuntime(cached_export(checkpoint, "proposals"), checkpoint.config, threads).outputs
