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

from ..errors import InputError
from ..models import CMLMForConditionalGeneration
from ..models.decoding import SETTING_NAMES
from .batches import in_batches
from .checkpoint import Checkpoint
from .correction import Proposer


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
    def __init__(self, model: Any, decoding: Mapping[str, Any]) -> None:
        check_decoding(model, decoding)
        self.model, self._decoding = model.eval(), dict(decoding)

    def run(self, rows: list[list[int]]) -> list[list[int]]:
        def generate(input_ids: torch.Tensor, real: torch.Tensor) -> list[list[int]]:
            return self.model.generate(input_ids=input_ids, attention_mask=real.long(), **self._decoding).tolist()

        return _for_each_row(self.model, generate, rows)


def torch_proposer(model: Any) -> Proposer:
    def propose(input_ids: torch.Tensor, real: torch.Tensor) -> Iterable[Any]:
        return zip(*(part.cpu().numpy() for part in model.eval().propose_edits(input_ids, real)), strict=True)

    return partial(_for_each_row, model, propose)


@torch.no_grad()
def _for_each_row(model: Any, function: Callable[..., Iterable[Any]], rows: list[list[int]]) -> list[Any]:
    pad = model.config.pad_token_id

    def run(batches: list[np.ndarray]) -> Iterable[Any]:
        tensors = (torch.from_numpy(batch).to(model.device) for batch in batches)
        return (function(input_ids, input_ids != pad) for input_ids in tensors)

    return in_batches(rows, pad, 1024 if model.device.type == "cpu" else 8192, run)
