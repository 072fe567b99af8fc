"""Telling a one-pass decoder's stutter from repeats that belong to the text."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor

# The kinds of token.
WORD_START, WORD_PART, LITERAL, MARK = range(4)

_SPACE_MARKS = " ▁Ġ"  # in our BPE, SentencePiece and byte-level BPE
_LITERAL = re.compile(r"\d+|<0x[0-9A-F]{2}>")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_LONGEST_REPEATED_WORD = 4  # in tokens


def classify_tokens(tokens: Sequence[str]) -> Tensor:
    """The kind of each token of a vocabulary. Digits inside a number and bytes of a character are `LITERAL`."""

    def kind(token: str) -> int:
        if token[:1] in _SPACE_MARKS or _UNSPACED_SCRIPT.match(token):
            return WORD_START
        if _LITERAL.fullmatch(token):
            return LITERAL
        return WORD_PART if token[0].isalpha() else MARK

    return torch.tensor([kind(token) for token in tokens], dtype=torch.uint8)


def find_stutter(
    tokens: Tensor, log_probs: Tensor, real: Tensor, source: Tensor, source_real: Tensor, kinds: Tensor
) -> Tensor:
    """Which of `tokens` [batch, target] to drop. A token that repeats the one before it is stutter, unless:

    - it is `LITERAL`, as in "1100";
    - it is part of a word or a mark, and the source has as long a run of it, as in "www" or "...";
    - it starts a word, and the source repeats a word too, as in "very very". The target keeps as many such repeats as
      the source has: first those copied from it, then those that the model is surest of.
    """
    kind = kinds[tokens]
    repeat = (tokens == _shifted(tokens, 1)) & real
    same_token = (tokens[:, :, None] == source[:, None]) & source_real[:, None]  # [batch, target, source]
    as_long_a_run = _place_in_run(tokens)[:, :, None] <= _place_in_run(source)[:, None]
    copied = (same_token & as_long_a_run).any(-1)

    word_repeat = repeat & (kind == WORD_START)
    claim = torch.minimum(log_probs, _shifted(log_probs, 1)).exp() + copied.to(log_probs.dtype)
    earlier = _before(tokens)
    stronger = (claim[:, None] > claim[:, :, None]) | ((claim[:, None] == claim[:, :, None]) & earlier)
    rank = (stronger & word_repeat[:, None]).sum(-1)
    allowed = _count_word_repeats(source, source_real, kinds)
    part_repeat = repeat & ((kind == WORD_PART) | (kind == MARK))
    return (word_repeat & (rank >= allowed[:, None])) | (part_repeat & ~copied)


def _shifted(values: Tensor, steps: int) -> Tensor:
    """What stands `steps` places to the left (to the right if negative), or -1 past the edge."""
    if steps > 0:
        return torch.nn.functional.pad(values, (steps, 0), value=-1)[:, :-steps]
    return torch.nn.functional.pad(values, (0, -steps), value=-1)[:, -steps:]


def _before(tokens: Tensor) -> Tensor:
    """[length, length]: whether the column comes before the row."""
    places = torch.arange(tokens.shape[1], device=tokens.device)
    return places < places[:, None]


def _place_in_run(tokens: Tensor) -> Tensor:
    """How many copies of each token stand right before it."""
    run = (tokens != _shifted(tokens, 1)).long().cumsum(1)
    return ((run[:, None] == run[:, :, None]) & _before(tokens)).sum(-1)


def _count_word_repeats(source: Tensor, real: Tensor, kinds: Tensor) -> Tensor:
    """How many words of each source [batch] are followed by themselves."""
    source = source.masked_fill(~real, -1)
    kind = kinds[source.clamp(min=0)]
    starts = (kind == WORD_START) & real
    goes_on = (((kind == WORD_PART) | (kind == LITERAL)) & real).long()
    ahead = [source, *(_shifted(source, -steps) for steps in range(1, 2 * _LONGEST_REPEATED_WORD))]
    repeated = torch.zeros_like(real)
    for size in range(1, _LONGEST_REPEATED_WORD + 1):
        match = starts & (_shifted(goes_on, -2 * size) != 1)  # "the theme" repeats a token, not a word
        for offset in range(size):
            match = match & (ahead[offset] == ahead[offset + size])
        repeated = repeated | match
    return repeated.sum(1)
