"""The tokens that a sentence's translation is chosen from: the whole vocabulary, or a shortlist of it.

A shortlist has the commonest target tokens, the source's own tokens, and the usual translations of each of those.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .locality import HIDDEN


def token_logits(model: Any, hidden: Tensor, input_ids: Tensor, shortlist: bool) -> tuple[Tensor, Tensor]:
    """The logits [batch, length, column] of `hidden`, and the token of each column [batch, column].

    Padding and the mask cannot win, nor the end of sentence unless it is a blank.
    """
    config, blank = model.config, torch.zeros_like(input_ids[:, :1])
    if shortlist:
        weight, common = model.get_output_embeddings().weight, model.common_tokens.long()
        own = torch.cat([input_ids, model.shortlist[input_ids].flatten(1).long()], 1)
        logits = torch.cat([functional.linear(hidden, weight[common]), hidden @ weight[own].transpose(1, 2)], 2)
        tokens = torch.cat([blank + common, own], 1)
        columns = torch.zeros_like(tokens) + torch.arange(tokens.shape[1], device=tokens.device)
        # Of the columns that have the same token, only one is left standing.
        banned = blank.expand(-1, config.vocab_size).scatter(1, tokens, columns).gather(1, tokens) != columns
    else:
        logits, tokens = model.lm_head(hidden), blank + torch.arange(config.vocab_size, device=hidden.device)
        banned = tokens < 0
    has_blanks = config.upsampling or config.writes_blanks
    for token in (config.pad_token_id, config.mask_token_id, None if has_blanks else config.eos_token_id):
        banned = banned if token is None else banned | (tokens == token)
    return logits.float() + banned[:, None] * HIDDEN, tokens
