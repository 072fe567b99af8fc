"""One-pass and mask-predict decoding, as one tensor function that PyTorch runs and ONNX exports."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .deduplication import find_stutter
from .shortlist import token_logits
from .token_pairs import choose_tokens

MAX_ITERATIONS = 64
_OPTIONS = 3  # tokens kept in view at each position
_BLANK_STEP = 1.5  # between the length offsets of an upsampling model's candidates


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
        shortlist: Whether to choose tokens from each sentence's shortlist, and not from the whole vocabulary.

    An upsampling model makes one pass and needs no de-duplication. Its `length_offset` is taken off the blank's
    log-probability, and its `length_candidates` are for a reranker.
    """

    num_iterations: int = 1
    length_candidates: int = 1
    candidate_threshold: float = 0.3
    length_offset: float = 0.0
    deduplicate: bool = True
    unseen_pair_penalty: float = 0.0
    shortlist: bool = False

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


class Found(NamedTuple):
    """`tokens` [batch, length] have padding wherever one was dropped. `scores` [batch] are mean log-probabilities."""

    tokens: Tensor
    scores: Tensor


def search(model: Any, input_ids: Tensor, real: Tensor, settings: DecodingSettings, keep_all: bool = False) -> Found:
    """Translate a batch. With `keep_all` both results have a second axis, for each of the `length_candidates`."""
    input_ids = input_ids.masked_fill(~real, model.config.pad_token_id)
    if keep_all:
        settings = replace(settings, candidate_threshold=0)
    return (_fill_slots if model.config.upsampling else _mask_predict)(model, input_ids, real, settings, keep_all)


def _fill_slots(
    model: Any, input_ids: Tensor, source_real: Tensor, settings: DecodingSettings, keep_all: bool
) -> Found:
    """Write the best token in each slot, then drop the blanks and merge the runs. No shape depends on a value."""
    pad, blank = model.config.pad_token_id, model.config.eos_token_id
    real, memory = model.slots(source_real), model.source_states(input_ids, source_real)
    hidden = model.decode(torch.where(real, model.config.mask_token_id, pad), real, memory, source_real)
    logits, choices = token_logits(model, hidden, input_ids, settings.shortlist)
    log_probs, found = logits.log_softmax(2), []
    for index in range(settings.length_candidates if keep_all else 1):
        offset = settings.length_offset + _BLANK_STEP * ((index + 1) // 2) * (1 if index % 2 else -1)
        columns = (log_probs - (choices == blank)[:, None] * float(offset) if offset else log_probs).argmax(2)
        tokens = choices.gather(1, columns)
        dropped = ~real | (tokens == blank) | (tokens == functional.pad(tokens, (1, 0), value=-1)[:, :-1])
        total = (log_probs.gather(2, columns[:, :, None])[:, :, 0] * real).sum(1)
        found.append(Found(tokens.masked_fill(dropped, pad), total / (~dropped).sum(1).clamp(min=1)))
    return Found(*(torch.stack(parts, 1) for parts in zip(*found, strict=True))) if keep_all else found[0]


def _mask_predict(
    model: Any, input_ids: Tensor, source_real: Tensor, settings: DecodingSettings, keep_all: bool
) -> Found:
    pad, mask = model.config.pad_token_id, model.config.mask_token_id
    memory, length_logits = model.encode(input_ids, source_real, settings.length_offset)

    likelihood, lengths = length_logits.topk(count := min(settings.length_candidates, model.config.decoder_positions))
    floor = math.log(settings.candidate_threshold) if settings.candidate_threshold else -math.inf
    tried = likelihood - likelihood[:, :1] >= floor  # [batch, candidate]
    owners, slots = tried.nonzero().unbind(1)  # from here on, a row is one candidate
    lengths = lengths[owners, slots] + 1
    real = torch.arange(lengths.max(), device=lengths.device) < lengths[:, None]  # type: ignore[call-overload]
    input_ids, source_real, memory = input_ids[owners], source_real[owners], memory[owners]

    # The best few tokens at each position [row, length, option], and their log-probabilities.
    options = torch.where(real, mask, pad)[:, :, None].repeat(1, 1, _OPTIONS)
    log_probs = torch.zeros_like(options, dtype=torch.float32)
    masked = real
    for iteration in range(settings.num_iterations):
        if iteration:
            left = lengths * (settings.num_iterations - iteration) // settings.num_iterations
            masked = log_probs[:, :, 0].masked_fill(~real, 1).argsort(1).argsort(1) < left.clamp(min=1)[:, None]
        hidden = model.decode(options[:, :, 0].masked_fill(masked, mask), real, memory, source_real)
        logits, choices = token_logits(model, hidden, input_ids, settings.shortlist)
        top = logits.log_softmax(2).topk(_OPTIONS)
        options = torch.where(masked[:, :, None], choices.gather(1, top.indices.flatten(1)).view_as(options), options)
        log_probs = torch.where(masked[:, :, None], top.values, log_probs)

    if settings.unseen_pair_penalty:
        chosen = choose_tokens(model.token_pairs, options, log_probs, pad, settings.unseen_pair_penalty)
        options, log_probs = options.gather(2, chosen), log_probs.gather(2, chosen)
    tokens, log_probs = options[:, :, 0], log_probs[:, :, 0]
    scores = log_probs.sum(1) / lengths

    if count > 1 and not keep_all:
        counts = tried.sum(1)
        best = (
            counts.cumsum(0)
            - counts
            + torch.full_like(likelihood, -math.inf).index_put((owners, slots), scores).argmax(1)
        )
        tokens, log_probs, scores, real, input_ids, source_real = (
            rows[best] for rows in (tokens, log_probs, scores, real, input_ids, source_real)
        )
    if settings.deduplicate:
        stutter = find_stutter(tokens, log_probs, real, input_ids, source_real, model.token_kinds)
        tokens = tokens.masked_fill(stutter, pad)
    if model.config.writes_blanks:
        tokens = tokens.masked_fill(tokens == model.config.eos_token_id, pad)
    return Found(tokens.view(-1, count, tokens.shape[1]), scores.view(-1, count)) if keep_all else Found(tokens, scores)
