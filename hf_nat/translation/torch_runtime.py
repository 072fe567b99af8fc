"""Translation through a model's own `generate`."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from transformers import AutoModelForSeq2SeqLM

from ..data.batching import cut_batches, pad
from ..errors import InputError
from ..models import CMLMForConditionalGeneration
from ..models.decoding import SETTING_NAMES, Found, search
from .batches import in_batches
from .checkpoint import Checkpoint
from .correction import Proposer
from .cuda_graphs import CudaGraphs
from .reranking import Scored

_BATCH_TOKENS = {"cpu": 1024, "other": 8192}


def load_model(checkpoint: Checkpoint, device: str | None = None, **kwargs: Any) -> Any:
    """The checkpoint's model in fp32, whatever precision it is stored in."""
    if checkpoint.export:
        raise InputError(
            f"{checkpoint.folder} is an export for {checkpoint.export}. Use the model that it was made from"
        )
    try:
        model, report = AutoModelForSeq2SeqLM.from_pretrained(
            checkpoint.folder,
            dtype=torch.float32,
            use_safetensors=checkpoint.weight_files[0].suffix == ".safetensors",
            trust_remote_code=False,
            output_loading_info=True,
            **kwargs,
        )
    except (
        SafetensorError,
        OSError,
        ValueError,
        RuntimeError,
        UnpicklingError,
        EOFError,
        StrictDataclassError,
    ) as error:
        raise InputError(f"Cannot load the model in {checkpoint.weight_files[0]}: {error}") from None
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"The weights in {checkpoint.folder} lack {len(missing)} tensors, such as {missing[0]}")
    try:
        return model.to(device or "cpu")
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"Cannot use the device {device!r}: {error}") from None


def check_decoding(model: Any, decoding: Mapping[str, Any]) -> None:
    """Refuse a setting that is wrong, or that this kind of model would ignore."""
    one_pass = isinstance(model, CMLMForConditionalGeneration)
    known = SETTING_NAMES if one_pass else vars(model.generation_config)
    if unknown := sorted(set(decoding) - set(known)):
        raise InputError(f"A {model.config.model_type} model has no decoding setting {', '.join(unknown)}")
    try:
        if one_pass:
            model.decoding_settings(**decoding)
        elif decoding.get("num_beams", 1) < 1:
            raise ValueError(f"num_beams must be at least 1, got {decoding['num_beams']}")
    except ValueError as error:
        raise InputError(str(error)) from None


class TorchRuntime:
    """With `graphs`, an upsampling CMLM on a GPU runs in bf16 as CUDA graphs."""

    def __init__(self, model: Any, decoding: Mapping[str, Any], graphs: bool = False) -> None:
        check_decoding(model, decoding)
        self.model, self._decoding = model.eval(), dict(decoding)
        self._one_pass, self._graphs = isinstance(model, CMLMForConditionalGeneration), None
        if graphs:
            padding = model.to(torch.bfloat16).config.pad_token_id
            self._graphs = CudaGraphs(lambda ids: self._search(ids, ids != padding), padding, model.device)

    def run(self, rows: list[list[int]]) -> list[list[int]]:
        def generate(input_ids: torch.Tensor, real: torch.Tensor) -> list[list[int]]:
            return self.model.generate(input_ids=input_ids, attention_mask=real.long(), **self._decoding).tolist()

        return (
            [ids for ids, _ in self.run_scored(rows)] if self._one_pass else _for_each_row(self.model, generate, rows)
        )

    def run_scored(self, rows: list[list[int]]) -> list[Scored]:
        if not self._one_pass:
            written = [
                [token for token in ids[1:] if token != self.model.config.pad_token_id] for ids in self.run(rows)
            ]
            return list(zip(written, self.rate(rows, written), strict=True))

        def scored(input_ids: torch.Tensor, real: torch.Tensor) -> Iterable[Any]:
            found = self._graphs(input_ids) if self._graphs else self._search(input_ids, real)
            return zip(*(part.tolist() for part in found), strict=True)

        return _for_each_row(self.model, scored, rows)

    def outputs(self, rows: list[list[int]]) -> list[tuple[torch.Tensor, ...]]:
        """All of a CMLM's candidates for each row, and their scores."""
        return _for_each_row(self.model, lambda ids, real: zip(*self._search(ids, real, True), strict=True), rows)

    @torch.no_grad()
    def rate(self, rows: list[list[int]], targets: list[list[int]]) -> list[float]:
        """An autoregressive model's mean log-probability of each target, which ends with the end of sentence."""
        scores, padding = [], self.model.config.pad_token_id
        for cut in cut_batches(map(max, map(len, rows), map(len, targets)), _BATCH_TOKENS["cpu"]):
            source, labels = (
                torch.from_numpy(pad(side[cut], padding)).to(self.model.device) for side in (rows, targets)
            )
            shifted = self.model.prepare_decoder_input_ids_from_labels(labels=labels)
            logits = self.model(source, attention_mask=source != padding, decoder_input_ids=shifted).logits
            costs = torch.nn.functional.cross_entropy(logits.mT, labels, ignore_index=padding, reduction="none")
            scores += (-costs.sum(1) / (labels != padding).sum(1)).tolist()
        return scores

    def _search(self, input_ids: torch.Tensor, real: torch.Tensor, keep_all: bool = False) -> Found:
        return search(self.model, input_ids, real, self.model.decoding_settings(**self._decoding), keep_all)


def torch_proposer(model: Any) -> Proposer:
    def propose(input_ids: torch.Tensor, real: torch.Tensor) -> Iterable[Any]:
        return zip(*(part.cpu().numpy() for part in model.eval().propose_edits(input_ids, real)), strict=True)

    return partial(_for_each_row, model, propose)


@torch.no_grad()
def _for_each_row(model: Any, function: Callable[..., Iterable[Any]], rows: list[list[int]]) -> list[Any]:
    padding = model.config.pad_token_id

    def run(batches: list[np.ndarray]) -> Iterable[Any]:
        tensors = (torch.from_numpy(batch).to(model.device) for batch in batches)
        return (function(input_ids, input_ids != padding) for input_ids in tensors)

    return in_batches(rows, padding, _BATCH_TOKENS.get(model.device.type, _BATCH_TOKENS["other"]), run)
