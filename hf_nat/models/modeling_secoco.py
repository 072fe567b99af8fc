"""Marian with heads that repair its source."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import MarianMTModel

from .configuration_secoco import SecocoConfig
from .edit_heads import EditHeads, SelfCorrecting, init_edit_heads


class SecocoForConditionalGeneration(SelfCorrecting, MarianMTModel):
    """Loaded from a Marian checkpoint and not yet trained, it gives Marian's output and edits nothing."""

    config: SecocoConfig
    config_class = SecocoConfig
    accepts_loss_kwargs = False  # `.loss` is a mean, so the stock Trainer must divide by its accumulation steps

    def __init__(self, config: SecocoConfig) -> None:
        super().__init__(config)
        self.edit_heads = EditHeads(config)
        self.post_init()  # Marian's ran before the heads existed

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if not init_edit_heads(module):
            super()._init_weights(module)

    def source_states(self, input_ids: Tensor, real: Tensor) -> Tensor:
        bias = (~real)[:, None, None].to(self.dtype) * -1e4  # a ready-made mask traces for every shape
        return self.get_encoder()(input_ids=input_ids, attention_mask=bias).last_hidden_state

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        encoder_outputs: Any = None,
        labels: Tensor | None = None,
        deletions: Tensor | None = None,
        insertions: Tensor | None = None,
        **kwargs: Any,
    ) -> Any:
        """Marian's forward pass. Given `deletions` and `insertions` beside `labels`, `.loss` includes the heads'."""
        as_tuple = kwargs.pop("return_dict", None) is False
        outputs = super().forward(
            input_ids,
            attention_mask=attention_mask,
            decoder_input_ids=decoder_input_ids,
            decoder_attention_mask=decoder_attention_mask,
            encoder_outputs=encoder_outputs,
            labels=labels,
            return_dict=True,
            **kwargs,
        )
        if input_ids is not None and labels is not None and deletions is not None and insertions is not None:
            translation = outputs.loss if (labels >= 0).any() else outputs.logits.sum() * 0
            outputs.loss = translation + self.mean_edit_loss(
                input_ids, outputs.encoder_last_hidden_state, deletions, insertions
            )
        return outputs.to_tuple() if as_tuple else outputs

    def generate(self, inputs: Tensor | None = None, *args: Any, edit: bool = False, **kwargs: Any) -> Any:
        """Marian's `generate`: end to end or, with `edit=True`, from the source as `edit` repairs it."""
        if edit:
            inputs = self.edit(kwargs.pop("input_ids", inputs), kwargs.get("attention_mask"))
            kwargs["attention_mask"] = (inputs != self.config.pad_token_id).long()
        return super().generate(inputs, *args, **kwargs)
