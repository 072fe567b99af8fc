"""Fluency, as the perplexity of text under a causal language model."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from ..data.batching import cut_batches, pad
from ..errors import InputError

_BATCH_TOKENS = 1024  # each takes a row of logits as wide as the vocabulary
_IGNORE = -100


class LanguageModel:
    """Scores each line alone, after a start token. The end of the line is not predicted."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model, self._tokenizer = model.eval(), tokenizer
        starts = (tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.cls_token_id)
        if (start := next((token for token in starts if token is not None), None)) is None:
            raise InputError(f"The tokenizer of {model.name_or_path} has no token to start a sentence with")
        self._start: int = start
        positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 0
        self._window = min(positions, _BATCH_TOKENS) if positions > 1 else _BATCH_TOKENS
        # Transformers loads BERT as a causal model too. It would see the word that it is asked to predict.
        first, second = self._logits(torch.tensor([[self._start, 0], [self._start, len(tokenizer) // 2]]))[:, 0]
        if not torch.allclose(first, second, atol=1e-5 * first.abs().max().item()):
            raise InputError(f"{model.name_or_path} looks ahead, so it is not a causal language model such as GPT-2")

    @classmethod
    def from_pretrained(cls, name: str | Path, device: str | None = None) -> "LanguageModel":
        """Load a folder or a Hub id. Weights must be safetensors, and code in the repository is never run."""
        try:
            model, loading = AutoModelForCausalLM.from_pretrained(
                name,
                dtype=torch.float32 if device in (None, "cpu") else "auto",
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model.to(device)
        except Exception as error:  # from a missing file to a missing GPU, the libraries share no narrower class
            reason = str(error).strip().partition("\n")[0]
            raise InputError(f"{name} could not be loaded as a causal language model: {reason}") from None
        if loading["missing_keys"] or any("encoder." in key for key in loading["unexpected_keys"]):
            raise InputError(f"The weights of {name} are not those of a causal language model such as GPT-2")
        if not tokenizer("a", add_special_tokens=False)["input_ids"]:  # Transformers makes up an empty one
            raise InputError(f"{name} has no tokenizer files")
        return cls(model, tokenizer)

    def perplexity(self, lines: Sequence[str]) -> float | None:
        """The exponential of the mean loss over all tokens of all lines, or None if they are all blank."""
        if isinstance(lines, str):
            raise TypeError("Pass a list of lines, not one string")
        windows = sorted((window for line in lines for window in self._windows(line)), key=lambda w: -len(w[0]))
        loss, tokens = 0.0, 0
        for cut in cut_batches((len(inputs) for inputs, _ in windows), _BATCH_TOKENS):
            inputs, labels = zip(*windows[cut], strict=True)
            logits = self._logits(torch.from_numpy(pad(inputs, 0)))  # no token sees the padding after it
            targets = torch.from_numpy(pad(labels, _IGNORE)).to(logits.device).flatten()
            loss += torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets, reduction="sum").item()
            tokens += int((targets != _IGNORE).sum())
        return math.exp(loss / tokens) if tokens else None

    def _windows(self, line: str) -> Iterator[tuple[list[int], list[int]]]:
        """Inputs and labels that predict each token once. Windows over a long line overlap by half, for context."""
        encoded = self._tokenizer(line.strip(), add_special_tokens=False, split_special_tokens=True, verbose=False)
        labels = encoded["input_ids"]
        inputs, done = [self._start, *labels], 0
        while done < len(labels):
            start = max(0, done - self._window // 2)
            end = min(len(labels), start + self._window)
            yield inputs[start:end], [_IGNORE] * (done - start) + labels[done:end]
            done = end

    @torch.inference_mode()
    def _logits(self, ids: torch.Tensor) -> torch.Tensor:
        ids = ids.to(self._model.device)
        return self._model(input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False).logits.float()
