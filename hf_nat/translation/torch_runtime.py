"""Translation through a model's own `generate`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from transformers import AutoModelForSeq2SeqLM

from ..errors import InputError
from ..models import CMLMForConditionalGeneration
from ..models.decoding import SETTING_NAMES
from .checkpoint import Checkpoint


def load_model(checkpoint: Checkpoint, device: str | None = None, **kwargs: Any) -> Any:
    """The checkpoint's model in fp32, whatever precision it is stored in."""
    try:
        model, report = AutoModelForSeq2SeqLM.from_pretrained(
            checkpoint.folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            **kwargs,
        )
    except (SafetensorError, OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot load the model in {checkpoint.folder}: {error}") from None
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
        self.model = model.eval()
        self.batch_tokens = 1024 if model.device.type == "cpu" else 8192
        self._decoding = dict(decoding)

    def run(self, batches: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        for batch in batches:
            input_ids = torch.from_numpy(batch).to(self.model.device)
            real = input_ids != self.model.config.pad_token_id
            yield self.model.generate(input_ids, attention_mask=real.long(), **self._decoding).cpu().numpy()
