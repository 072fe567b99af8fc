"""A translation model that writes all its target tokens at once."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import GenerationConfig, GenerationMixin, PreTrainedModel, PreTrainedTokenizerBase
from transformers import initialization as init
from transformers.models.marian.modeling_marian import MarianDecoderLayer, MarianEncoderLayer
from transformers.utils import ModelOutput, logging

from .configuration_cmlm import CMLMConfig
from .decoding import SETTING_NAMES, DecodingSettings, search
from .deduplication import classify_tokens
from .edit_heads import IGNORE, EditHeads, SelfCorrecting, init_edit_heads
from .locality import cross_attention_bias, diagonal_distance, padding_bias, positions_of, self_attention_bias
from .token_pairs import record_pairs

logger = logging.get_logger(__name__)

LENGTH_LOSS_WEIGHT = 0.1
_FULLY_MASKED_SHARE = 0.3
_SLOT_SHARPNESS = 4


@dataclass
class CMLMOutput(ModelOutput):
    """`logits` is [batch, length, vocabulary]. In `length_logits` [batch, longest], column i is for i + 1 tokens."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    length_logits: Tensor | None = None
    encoder_last_hidden_state: Tensor | None = None


def _sinusoids(config: CMLMConfig) -> Tensor:
    """Marian's position embeddings [position, width]."""
    half = config.d_model // 2
    angles = torch.arange(config.decoder_positions)[:, None] / 10_000 ** (torch.arange(half) / half)
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class LengthPredictor(nn.Module):
    """A Student's t over target lengths. Each source token adds its own share to the centre and to the spread."""

    def __init__(self, config: CMLMConfig) -> None:
        super().__init__()
        self.shares = nn.Linear(config.d_model, 2)
        self.longest = config.max_position_embeddings

    def forward(self, memory: Tensor, real: Tensor, offset: float) -> Tensor:
        growth, doubt = (self.shares(memory).float() / 4).unbind(-1)
        centre = ((1 + growth) * real).sum(1, keepdim=True)
        spread = ((functional.softplus(doubt) * real).sum(1, keepdim=True) + 0.1).sqrt()
        lengths = torch.arange(1, self.longest + 1, device=memory.device)
        # With five degrees of freedom, the standard deviation is spread / sqrt(3).
        return -3 * torch.log1p(((lengths - centre) / spread - offset / 3**0.5).square())


class CMLMForConditionalGeneration(SelfCorrecting, PreTrainedModel, GenerationMixin):
    """Marian's layers with a bidirectional decoder, a length predictor and one embedding matrix.

    The target has no end-of-sentence token, since its length is chosen first. One in `labels` is ignored.
    """

    config: CMLMConfig
    config_class = CMLMConfig
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False  # `.loss` is a mean, so the stock Trainer must divide by its accumulation steps
    _supports_sdpa = True
    _tied_weights_keys = {"lm_head.weight": "shared.weight"}
    _input_embed_layer = "shared"

    sinusoids: Tensor
    token_kinds: Tensor
    token_pairs: Tensor
    common_tokens: Tensor
    shortlist: Tensor

    def __init__(self, config: CMLMConfig) -> None:
        super().__init__(config)
        self.shared = nn.Embedding(config.vocab_size, config.d_model)
        self.register_buffer("sinusoids", _sinusoids(config), persistent=False)
        self.positions_from_end = nn.Embedding(config.decoder_positions, config.d_model)
        self.encoder_layers = nn.ModuleList(MarianEncoderLayer(config, i) for i in range(config.encoder_layers))
        self.decoder_layers = nn.ModuleList(MarianDecoderLayer(config, i) for i in range(config.decoder_layers))
        if not config.upsampling:
            self.length_predictor = LengthPredictor(config)
        self.lm_head = nn.Linear(config.d_model, config.vocab_size, bias=False)
        self.register_buffer("token_kinds", torch.zeros(config.vocab_size, dtype=torch.uint8))
        self.register_buffer("token_pairs", torch.zeros(config.pair_table_size, dtype=torch.uint8))
        if config.shortlist_shape:
            common, own = config.shortlist_shape
            self.store_shortlist(torch.zeros(common), torch.zeros(config.vocab_size, own))
        if config.edit_heads:
            self.edit_heads = EditHeads(config)
        self.gradient_checkpointing = False
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if module is self.positions_from_end:
            init.zeros_(module.weight)
        elif module is self.shared:
            init.normal_(module.weight, std=0.5 * self.config.d_model**-0.5)
        elif module is self:
            init.copy_(self.sinusoids, _sinusoids(self.config))
            init.zeros_(self.token_kinds)
            init.zeros_(self.token_pairs)
        elif not init_edit_heads(module):
            super()._init_weights(module)

    def learn_token_kinds(self, tokenizer: PreTrainedTokenizerBase) -> None:
        """Store what de-duplication must know about each token. `NATTrainer` calls this; other loops should too."""
        kinds = classify_tokens(tokenizer.convert_ids_to_tokens(range(min(len(tokenizer), self.config.vocab_size))))
        self.token_kinds[: len(kinds)] = kinds

    def store_shortlist(self, common_tokens: Tensor, translations: Tensor) -> None:
        """`translations` [vocabulary, some] are what each source token adds to a shortlist. Padding fills its gaps."""
        self.register_buffer("common_tokens", common_tokens.to(self.shared.weight.device, torch.int32))
        self.register_buffer("shortlist", translations.to(self.common_tokens))
        self.config.shortlist_shape = [len(common_tokens), translations.shape[1]]

    def drop_shortlist(self) -> None:
        """Training does this, since the shortlist would keep the model from writing what it learns."""
        if self.config.shortlist_shape:
            del self.common_tokens, self.shortlist
            self.config.shortlist_shape = None

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        self.drop_shortlist()
        embeddings = super().resize_token_embeddings(*args, **kwargs)
        self.token_kinds = functional.pad(self.token_kinds, (0, len(embeddings.weight) - len(self.token_kinds)))
        return embeddings

    def encode(self, input_ids: Tensor, real: Tensor, length_offset: float = 0.0) -> tuple[Tensor, Any]:
        """The source's states [batch, source, width] and any length logits. `real` is false on padding."""
        memory = self.source_states(input_ids, real)
        return memory, None if self.config.upsampling else self.length_predictor(memory, real, length_offset)

    def slots(self, source_real: Tensor) -> Tensor:
        """Which of an upsampling decoder's positions [batch, slot] are not padding."""
        quarters = round(4 * self.config.upsampling)
        places = torch.arange((source_real.shape[1] * quarters + 3) // 4, device=source_real.device)
        return 4 * places < source_real.sum(1, keepdim=True) * quarters

    def source_states(self, input_ids: Tensor, real: Tensor) -> Tensor:
        hidden = functional.dropout(self._embed(input_ids, real), self.config.dropout, self.training)
        if self.config.encoder_locality:
            bias = self_attention_bias(real, self.config.encoder_attention_heads).to(hidden.dtype)
        else:
            bias = padding_bias(real)[:, None].to(hidden.dtype)
        for layer in self.encoder_layers:
            hidden = layer(hidden, bias)
        return hidden

    def decode(self, tokens: Tensor, real: Tensor, memory: Tensor, source_real: Tensor) -> Tensor:
        """The states [batch, target, width] of a target that is masked in whole or in part."""
        heads = self.config.decoder_attention_heads
        distance = diagonal_distance(real, source_real)
        from_end = (real.sum(1, keepdim=True) - 1 - positions_of(real)).clamp(min=0)
        hidden = self._embed(tokens, real) + self.positions_from_end(from_end) * self.config.d_model**0.5
        # Each position starts from the source states at the same share of the sentence.
        sharpness = _SLOT_SHARPNESS if self.config.upsampling else 1
        hidden = hidden + (padding_bias(source_real) - sharpness * distance).softmax(-1).to(memory.dtype) @ memory
        hidden = functional.dropout(hidden, self.config.dropout, self.training)
        # Given a bias, Marian's decoder layer applies no causal mask of its own.
        self_bias = self_attention_bias(real, heads).to(hidden.dtype)
        cross_bias = cross_attention_bias(distance, source_real, heads).to(hidden.dtype)
        for layer in self.decoder_layers:
            hidden = layer(hidden, self_bias, memory, cross_bias)
        return hidden

    def _embed(self, tokens: Tensor, real: Tensor) -> Tensor:
        positions = functional.embedding(positions_of(real), self.sinusoids).to(self.shared.weight.dtype)
        return self.shared(tokens) * (self.config.d_model**0.5 if self.config.scale_embedding else 1) + positions

    def mask_target(self, labels: Tensor, fully: bool = False) -> dict[str, Tensor]:
        """The `decoder_input_ids`, `decoder_attention_mask` and `labels` for one training step.

        Each sentence has a uniformly drawn number of its tokens masked, or, three times in ten, all of them, as at
        inference. The new labels are -100 except at masked positions. In training, the model notes the pairs of
        neighbouring tokens, and whether it has been shown part of a target.
        """
        masked = real = self._in_target(labels)
        if not fully:
            draws = torch.rand(len(labels), labels.shape[1] + 1).to(labels.device)
            share = draws[:, :1] / (1 - _FULLY_MASKED_SHARE)
            rank = draws[:, 1:].masked_fill(~real, 2).argsort(1).argsort(1)
            masked = real & (rank <= share * real.sum(1, keepdim=True))
            self.config.can_refine = self.config.can_refine or self.training
        tokens = labels.masked_fill(~real, self.config.pad_token_id)
        if self.training:
            record_pairs(self.token_pairs, tokens, self.config.pad_token_id)
        return {
            "decoder_input_ids": tokens.masked_fill(masked, self.config.mask_token_id),
            "decoder_attention_mask": real,
            "labels": labels.masked_fill(~masked, IGNORE),
        }

    def slot_target(self, labels: Tensor, source_real: Tensor) -> dict[str, Tensor]:
        """Like `mask_target` for an upsampling model, whose slots are all masked. The labels are `bare_labels`."""
        real, labels = self.slots(source_real), self.bare_labels(labels)
        tokens = torch.where(real, self.config.mask_token_id, self.config.pad_token_id)
        return {"decoder_input_ids": tokens, "decoder_attention_mask": real, "labels": labels}

    def bare_labels(self, labels: Tensor) -> Tensor:
        """`labels` without the end of sentence, and padded on the right with -100."""
        other = ~self._in_target(labels)
        return labels.masked_fill(other, IGNORE).gather(1, other.byte().argsort(dim=1, stable=True))

    def _in_target(self, tokens: Tensor) -> Tensor:
        real = (tokens != IGNORE) & (tokens != self.config.pad_token_id)
        return real if self.config.eos_token_id is None else real & (tokens != self.config.eos_token_id)

    def _real_tokens(self, tokens: Tensor, attention_mask: Tensor | None, side: str) -> Tensor:
        real = tokens != self.config.pad_token_id if attention_mask is None else attention_mask.bool()
        limit = self.config.max_position_embeddings if side == "source" else self.config.decoder_positions
        if tokens.shape[1] > limit and (longest := int(real.sum(1).max())) > limit:
            raise ValueError(
                f"A {side} of {longest} tokens is over this model's limit of {limit}. "
                "hf_nat.Translator translates long text in pieces"
            )
        return real

    @staticmethod
    def length_loss(length_logits: Tensor, target_real: Tensor) -> Tensor:
        """The cross-entropy of the targets' lengths, summed over the batch."""
        return functional.cross_entropy(length_logits, target_real.sum(1) - 1, ignore_index=-1, reduction="sum")

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        deletions: Tensor | None = None,
        insertions: Tensor | None = None,
        **kwargs: Any,
    ) -> CMLMOutput:
        """With `labels` alone, the model masks the target itself: at random in training, and fully in evaluation.

        `.loss` is the mean cross-entropy of the labels, plus a tenth of that of the lengths. In an upsampling model
        it is the CTC loss for each label. With `deletions` and `insertions` it includes the edit heads' loss.
        """
        if self.training:
            self.drop_shortlist()
        source_real = self._real_tokens(input_ids, attention_mask, "source")
        if decoder_input_ids is None:
            if labels is None:
                raise ValueError("Pass labels or decoder_input_ids. To translate, call generate")
            upsamples = self.config.upsampling
            target = self.slot_target(labels, source_real) if upsamples else self.mask_target(labels, not self.training)
            return self.forward(input_ids, attention_mask, **target, deletions=deletions, insertions=insertions)
        real = self._real_tokens(decoder_input_ids, decoder_attention_mask, "target")
        memory, length_logits = self.encode(input_ids, source_real)
        logits = self.lm_head(self.decode(decoder_input_ids, real, memory, source_real))
        loss = None
        if labels is not None:
            loss = self._mean_loss(logits.float(), length_logits, real, labels)
            if deletions is not None and insertions is not None:
                loss = loss + self.mean_edit_loss(input_ids, memory, deletions, insertions)
        return CMLMOutput(loss=loss, logits=logits, length_logits=length_logits, encoder_last_hidden_state=memory)

    def _mean_loss(self, logits: Tensor, length_logits: Tensor, real: Tensor, labels: Tensor) -> Tensor:
        if not self.config.upsampling:
            tokens = functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="sum")
            lengths = self.length_loss(length_logits, real)
            return tokens / (labels != IGNORE).sum().clamp(min=1) + LENGTH_LOSS_WEIGHT * lengths / len(labels)
        counts = (scored := self._in_target(labels)).sum(1)
        log_probs, blank = logits.log_softmax(2).transpose(0, 1), self.config.eos_token_id or 0
        losses = functional.ctc_loss(log_probs, labels[scored], real.sum(1), counts, blank, "none", zero_infinity=True)
        return (losses * (counts > 0)).sum() / counts.sum().clamp(min=1)

    def decoding_settings(self, generation_config: GenerationConfig | None = None, **changes: Any) -> DecodingSettings:
        """The checkpoint's settings, overridden by `generation_config` and then by `changes`."""
        values: dict[str, Any] = {}
        for layer in (vars(self.generation_config), vars(generation_config or self.generation_config), changes):
            values |= {name: layer[name] for name in SETTING_NAMES if layer.get(name) is not None}
        if DecodingSettings(**values).num_iterations > 1 and not self.config.can_refine:
            logger.warning_once("Making one pass: this model has not learnt to improve on a partly written target.")
            values["num_iterations"] = 1
        return DecodingSettings(**values | ({} if self.config.shortlist_shape else {"shortlist": False}))

    def store_decoding_settings(self, settings: DecodingSettings) -> None:
        """Make `settings` the defaults that `save_pretrained` writes."""
        # It must be a fresh object: on one derived from the model's config, our fields would vanish on reload.
        self.generation_config = GenerationConfig(
            pad_token_id=self.config.pad_token_id, eos_token_id=self.config.eos_token_id, **vars(settings)
        )

    @torch.no_grad()
    def generate(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        generation_config: GenerationConfig | None = None,
        edit: bool = False,
        **kwargs: Any,
    ) -> Tensor:
        """Translate a batch into token ids [batch, length], padded on the right.

        Keywords override the fields of `DecodingSettings`. Those meant for word-by-word decoders, such as `num_beams`
        and `max_length`, are ignored. With `edit`, the edit heads repair the source first.
        """
        known = {*SETTING_NAMES, *vars(GenerationConfig()), "labels", "deletions", "insertions", "synced_gpus"}
        if unknown := sorted(set(kwargs) - known):
            raise ValueError(f"generate does not take {', '.join(unknown)}. It takes {', '.join(SETTING_NAMES)}")
        source_real = self._real_tokens(input_ids, attention_mask, "source")
        if edit:
            input_ids = self.edit(input_ids, source_real)
            source_real = input_ids != self.config.pad_token_id
        tokens = search(self, input_ids, source_real, self.decoding_settings(generation_config, **kwargs)).tokens
        dropped = tokens == self.config.pad_token_id
        return tokens.gather(1, dropped.byte().argsort(dim=1, stable=True))[:, : int((~dropped).sum(1).max())]
