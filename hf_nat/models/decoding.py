"""One-pass and mask-predict decoding, as one tensor function that PyTorch runs and ONNX exports."""

import math
from dataclasses import dataclass, fields
from typing import Any

import torch
from torch import Tensor

from .deduplication import find_stutter
from .token_pairs import choose_tokens

MAX_ITERATIONS = 64
_OPTIONS = 3  # tokens kept in view at each position


@dataclass(frozen=True)
class DecodingSettings:
    """How a CMLM decodes. A checkpoint stores its own in `generation_config.json`.

    Args:
        num_iterations: Decoder passes. Each after the first rewrites the least certain tokens.
        length_candidates: The most target lengths to try. The best mean log-probability wins.
        candidate_threshold: A length is tried only if it is at least this likely, relative to the likeliest.
        length_offset: How far to shift the predicted length, in units of the predictor's own uncertainty.
        unseen_pair_penalty: The log-probability that two neighbouring tokens lose if training never had that pair.
        deduplicate: Whether to remove stutter.
    """

    num_iterations: int = 1
    length_candidates: int = 1
    candidate_threshold: float = 0.3
    length_offset: float = 0.0
    deduplicate: bool = True
    unseen_pair_penalty: float = 0.0

    def __post_init__(self) -> None:
        if not 1 <= self.num_iterations <= MAX_ITERATIONS:
            raise ValueError(f"num_iterations must be from 1 to {MAX_ITERATIONS}, got {self.num_iterations}")
        if self.length_candidates < 1:
            raise ValueError(f"length_candidates must be at least 1, got {self.length_candidates}")
        if not 0 <= self.candidate_threshold <= 1:
            raise ValueError(f"candidate_threshold must be from 0 to 1, got {self.candidate_threshold}")
        if not 0 <= self.unseen_pair_penalty < math.inf:
            raise ValueError(f"unseen_pair_penalty must be at least 0, got {self.unseen_pair_penalty}")
        if not math.isfinite(self.length_offset):
            raise ValueError(f"length_offset must be a finite number, got {self.length_offset}")


SETTING_NAMES = tuple(field.name for field in fields(DecodingSettings))


def search(model: Any, input_ids: Tensor, source_real: Tensor, settings: DecodingSettings) -> Tensor:
    """Translate a batch. The result [batch, length] has padding wherever a token was dropped, and at the end."""
    pad, mask = model.config.pad_token_id, model.config.mask_token_id
    memory, length_logits = model.encode(input_ids, source_real, settings.length_offset)

    likelihood, lengths = length_logits.topk(min(settings.length_candidates, model.config.max_position_embeddings))
    floor = math.log(settings.candidate_threshold) if settings.candidate_threshold else -math.inf
    tried = likelihood - likelihood[:, :1] >= floor  # [batch, candidate]
    owners, slots = tried.nonzero().unbind(1)  # from here on, a row is one candidate
    lengths = lengths[owners, slots] + 1
    real = torch.arange(lengths.max(), device=lengths.device) < lengths[:, None]  # type: ignore[call-overload]
    context = (memory[owners], source_real[owners])

    # The best few tokens at each position [row, length, option], and their log-probabilities.
    options = torch.where(real, mask, pad)[:, :, None].repeat(1, 1, _OPTIONS)
    log_probs = torch.zeros_like(options, dtype=torch.float32)
    masked = real
    for iteration in range(settings.num_iterations):
        if iteration:
            count = lengths * (settings.num_iterations - iteration) // settings.num_iterations
            masked = log_probs[:, :, 0].masked_fill(~real, 1).argsort(1).argsort(1) < count.clamp(min=1)[:, None]
        places = masked.nonzero().unbind(1)  # only these are projected onto the vocabulary
        hidden = model.decode(options[:, :, 0].masked_fill(masked, mask), real, *context)[places]
        top = model.project(hidden).float().log_softmax(-1).topk(_OPTIONS)
        options, log_probs = options.index_put(places, top.indices), log_probs.index_put(places, top.values)

    if settings.unseen_pair_penalty:
        chosen = choose_tokens(model.token_pairs, options, log_probs, pad, settings.unseen_pair_penalty)
        options, log_probs = options.gather(2, chosen), log_probs.gather(2, chosen)
    tokens, log_probs = options[:, :, 0], log_probs[:, :, 0]

    if settings.length_candidates > 1:
        scores = torch.full_like(likelihood, -math.inf).index_put((owners, slots), log_probs.sum(1) / lengths)
        counts = tried.sum(1)
        best = counts.cumsum(0) - counts + scores.argmax(1)
        tokens, log_probs, real = tokens[best], log_probs[best], real[best]
    if settings.deduplicate:
        stutter = find_stutter(tokens, log_probs, real, input_ids, source_real, model.token_kinds)
        tokens = tokens.masked_fill(stutter, pad)
    return tokens
