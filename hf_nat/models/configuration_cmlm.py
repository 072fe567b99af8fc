"""The shape of a CMLM."""

import math
from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import PreTrainedConfig

from .formats import FORMAT_VERSION, current_format
from .translation_pipeline import custom_pipelines

# width, feed-forward width, heads, layers on each side
SIZES = {
    "tiny": (64, 192, 4, 2),
    "small": (192, 512, 4, 3),
    "base": (512, 2048, 8, 6),
    "big": (1024, 4096, 16, 6),
}


def size_settings(size: str) -> dict[str, int]:
    """A named size as keywords for `CMLMConfig` or `MarianConfig`."""
    if size not in SIZES:
        raise ValueError(f"Unknown size {size!r}. The sizes are {', '.join(SIZES)}")
    width, ffn_dim, heads, layers = SIZES[size]
    side = {"ffn_dim": ffn_dim, "attention_heads": heads, "layers": layers}
    return {"d_model": width} | {f"{part}_{key}": side[key] for part in ("encoder", "decoder") for key in side}


@strict
class CMLMConfig(PreTrainedConfig):
    """A conditional masked language model (Ghazvininejad et al., 2019). Fields that Marian also has mean the same.

    Args:
        mask_token_id: The token that stands for a target position still to be written.
        max_position_embeddings: The most tokens on either side.
        max_source_length: The longest source that training covered. `Translator` splits longer ones.
        upsampling: If not 0, the model predicts no length. Its decoder has this many slots for each source token,
            and fills the spare ones with blanks and runs, as in CTC. The end of sentence serves as the blank.
        writes_blanks: Whether a model that predicts its length has learnt to leave positions blank, as with AXE.
        pair_table_size: Slots in the hash table of tokens that were neighbours in a training target.
        shortlist_shape: The common tokens of a stored shortlist, and those for each source token. Training drops it.
        can_refine: Whether the decoder has learnt to read a partly written target. Training on one sets it. While it
            is false, `generate` makes one pass however many are asked for, since more would only do harm.
        encoder_locality: Whether the encoder's attention has fixed biases. One taken from Marian has none.
        edit_heads: Whether the encoder carries Secoco's heads. `edit_thresholds` and `lexicon_bytes` go with them.
        source_lang, target_lang: Language codes, for sentence splitting and scoring.
        format_version: The version of the stored checkpoint.
    """

    model_type = "cmlm"
    keys_to_ignore_at_inference = ["length_logits", "encoder_last_hidden_state"]
    attribute_map = {
        "hidden_size": "d_model",
        "num_attention_heads": "encoder_attention_heads",
        "num_hidden_layers": "encoder_layers",
    }

    vocab_size: int = 32000
    d_model: int = 512
    encoder_layers: int = 6
    encoder_ffn_dim: int = 2048
    encoder_attention_heads: int = 8
    decoder_layers: int = 6
    decoder_ffn_dim: int = 2048
    decoder_attention_heads: int = 8
    activation_function: str = "relu"
    dropout: float | int = 0.1
    attention_dropout: float | int = 0.0
    activation_dropout: float | int = 0.0
    init_std: float = 0.02
    max_position_embeddings: int = 256
    max_source_length: int | None = None
    upsampling: float | int = 0
    writes_blanks: bool = False
    pair_table_size: int = 2**21
    shortlist_shape: list[int] | None = None
    can_refine: bool = False
    scale_embedding: bool = True
    encoder_locality: bool = True
    edit_heads: bool = False
    edit_thresholds: dict[str, float | int] | None = None
    lexicon_bytes: int = 0
    source_lang: str | None = None
    target_lang: str | None = None
    eos_token_id: int | None = 0
    mask_token_id: int = 2
    pad_token_id: int = -1  # the last token
    is_encoder_decoder: bool = True
    tie_word_embeddings: bool = True
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        self.format_version = current_format(self.format_version)
        if self.pad_token_id == -1:
            self.pad_token_id = self.vocab_size - 1
        if self.upsampling and (4 * self.upsampling not in range(5, 17) or self.eos_token_id is None):
            raise ValueError(f"upsampling must be 1.25, 1.5, ... or 4, with an eos_token_id, got {self.upsampling}")
        super().__post_init__(**kwargs | {"custom_pipelines": custom_pipelines()})

    @property
    def decoder_positions(self) -> int:
        return math.ceil(self.max_position_embeddings * (self.upsampling or 1))

    @classmethod
    def from_size(cls, size: str, **kwargs: Any) -> "CMLMConfig":
        """The config of size "tiny", "small", "base" or "big", with any field overridden."""
        return cls(**(size_settings(size) | kwargs))
