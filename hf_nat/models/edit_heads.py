"""Secoco's deletion and insertion heads (Wang et al., 2021), for any encoder."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import initialization as init

IGNORE = -100
NOTHING = -1  # the insertion label of a gap that is complete
MAX_ROUNDS = 3

_RELUCTANCE = 4.0  # taken off both decisions' logits, so that untrained heads edit nothing
_LOOK_BACK = 4  # tokens; the heads are told which of these each token repeats
_OPTIONS = 8  # tokens proposed for a gap
_WORTH_A_LOOK = 0.05  # no tokens are proposed for a gap that is less likely to lack one


class Proposals(NamedTuple):
    """For each token [batch, source], the chance that it must go and the chance that another is missing before it.

    `options` [batch, source, option] are the likeliest missing tokens, and `shares` their chances if one is missing.
    """

    deletion: Tensor
    insertion: Tensor
    options: Tensor
    shares: Tensor


class _Decision(nn.Linear):
    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features).squeeze(-1).float() - _RELUCTANCE


class EditHeads(nn.Module):
    """Both heads read one pass of the encoder, so the insertion head still sees the misspelt word that it replaces.

    The insertion head first decides whether a token is missing. Only then does it choose one, against the source
    embeddings. `lexicon` holds what `hf_nat.Translator` knows of the training text's words.
    """

    lexicon: Tensor

    def __init__(self, config: Any) -> None:
        super().__init__()
        width, self.pad = config.d_model, config.pad_token_id
        self.gap = nn.Sequential(nn.Linear(2 * width + 2 * _LOOK_BACK, width), nn.ReLU(), nn.LayerNorm(width))
        self.deletion = _Decision(2 * width, 1)
        self.insertion = _Decision(width, 1)
        self.query = nn.Linear(width, width)
        self.register_buffer("lexicon", torch.zeros(config.lexicon_bytes, dtype=torch.uint8))

    def forward(self, input_ids: Tensor, memory: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The two decisions' logits [batch, source], and the state of the gap before each token."""
        before = functional.pad(memory * real[:, :, None], (0, 0, 1, 0))[:, :-1]  # zeros before the first token
        # An encoder that was trained to translate can hardly tell a repeat from its neighbour.
        earlier = [functional.pad(input_ids, (steps, 0), value=-1)[:, :-steps] for steps in range(1, _LOOK_BACK + 1)]
        repeats = (torch.stack(earlier, 2) == input_ids[:, :, None]) & real[:, :, None]
        repeats = torch.cat([repeats, functional.pad(repeats.long(), (0, 0, 0, 1))[:, 1:].bool()], 2)  # and the next's
        gaps = self.gap(torch.cat([before, memory, repeats.to(memory.dtype) * memory.shape[2] ** 0.5], 2))
        return self.deletion(torch.cat([memory, gaps], 2)), self.insertion(gaps), gaps

    def token_logits(self, gaps: Tensor, embeddings: Tensor) -> Tensor:
        padding = torch.arange(embeddings.shape[0], device=gaps.device) == self.pad
        return (self.query(gaps) @ embeddings.T).float() - 1e4 * padding


def init_edit_heads(module: nn.Module) -> bool:
    """For a model's `_init_weights`. Returns whether `module` was ours to initialise."""
    if isinstance(module, _Decision):
        init.zeros_(module.weight)
        init.zeros_(module.bias)
    elif isinstance(module, EditHeads):
        init.zeros_(module.lexicon)
    return isinstance(module, _Decision | EditHeads)


def apply_round(tokens: Sequence[int], deletions: Sequence[int], insertions: Sequence[int]) -> list[int]:
    """Delete the marked tokens, and put each insertion before the place of its token."""
    edited = []
    for token, deleted, inserted in zip(tokens, deletions, insertions, strict=True):
        edited += [inserted] * (inserted != NOTHING) + [token] * (not deleted)
    return edited


class SelfCorrecting:
    """What a model with `edit_heads` can do. It supplies `source_states`."""

    config: Any
    edit_heads: EditHeads
    get_input_embeddings: Any
    source_states: Any

    def edit_losses(
        self, input_ids: Tensor, memory: Tensor, deletions: Tensor, insertions: Tensor
    ) -> dict[str, Tensor]:
        """Both heads' summed losses. The labels are [batch, source], with -100 on padding."""
        real, missing = deletions != IGNORE, insertions >= 0
        deletion, insertion, gaps = self.edit_heads(input_ids, memory, real)
        logits = self.edit_heads.token_logits(gaps[missing], self.get_input_embeddings().weight)

        def decision(logits: Tensor, labels: Tensor) -> Tensor:
            return functional.binary_cross_entropy_with_logits(logits[real], labels[real].float(), reduction="sum")

        choice = functional.cross_entropy(logits, insertions[missing], reduction="sum")
        return {"deletion": decision(deletion, deletions), "insertion": decision(insertion, missing) + choice}

    def mean_edit_loss(self, input_ids: Tensor, memory: Tensor, deletions: Tensor, insertions: Tensor) -> Tensor:
        losses = self.edit_losses(input_ids, memory, deletions, insertions)
        return sum(losses.values()) / (deletions != IGNORE).sum().clamp(min=1)

    def propose_edits(self, input_ids: Tensor, real: Tensor) -> Proposals:
        """One tensor function, which PyTorch runs and ONNX exports."""
        deletion, insertion, gaps = self.edit_heads(input_ids, self.source_states(input_ids, real), real)
        insertion = insertion.sigmoid() * real
        places = (insertion > _WORTH_A_LOOK).nonzero().unbind(1)
        top = self.edit_heads.token_logits(gaps[places], self.get_input_embeddings().weight).softmax(-1).topk(_OPTIONS)
        blank = torch.zeros_like(input_ids)[:, :, None].repeat(1, 1, _OPTIONS)
        options, shares = blank.index_put(places, top.indices), blank.float().index_put(places, top.values)
        return Proposals(deletion.sigmoid() * real, insertion, options, shares)

    @torch.no_grad()
    def edit(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """Delete and insert tokens until nothing changes, a sentence comes round again, or three rounds are up.

        The result is padded on the right. This knows nothing of words: `hf_nat.Translator.correct` does.
        """
        if not hasattr(self, "edit_heads"):
            raise ValueError("This model has no edit heads")
        pad, thresholds = self.config.pad_token_id, self.config.edit_thresholds or {}
        real = input_ids != pad if attention_mask is None else attention_mask.bool()
        histories = [[row[keep].tolist()] for row, keep in zip(input_ids, real, strict=True)]

        def latest(chosen: list[list[list[int]]]) -> Tensor:
            rows = [torch.tensor(history[-1], dtype=torch.long) for history in chosen]
            return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=pad).to(input_ids.device)

        active = histories
        for _ in range(MAX_ROUNDS):
            batch = latest(active)
            found = self.propose_edits(batch, batch != pad)
            deletions = (found.deletion > thresholds.get("deletion", 0.5)) & (batch != self.config.eos_token_id)
            sure = found.insertion * found.shares[:, :, 0] > thresholds.get("insertion", 0.5)
            insertions = found.options[:, :, 0].masked_fill(~sure, NOTHING)
            changed = []
            for history, deleted, inserted in zip(active, deletions.tolist(), insertions.tolist(), strict=True):
                size = len(history[-1])
                edited = apply_round(history[-1], deleted[:size], inserted[:size])
                if edited not in history and 1 < len(edited) <= self.config.max_position_embeddings:
                    history.append(edited)
                    changed.append(history)
            if not (active := changed):
                break
        return latest(histories)
