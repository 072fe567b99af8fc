"""The untrained model and tokenizer that a run starts from."""

from typing import Any

import torch
from transformers import AutoTokenizer, GenerationConfig, MarianConfig, MarianMTModel, set_seed

from ..data.corpus import Corpus, spread
from ..data.tokenizer import train_tokenizer
from ..errors import InputError
from ..losses.projection import BANNED
from ..models import CMLMConfig, CMLMForConditionalGeneration
from ..models.configuration_cmlm import FORMAT_VERSION, size_settings
from ..translation.checkpoint import Checkpoint
from ..translation.torch_runtime import load_model
from .recipe import Recipe

MAX_LENGTH = 256
_TOKENIZER_PAIRS = 1_000_000  # at most


def starting_point(recipe: Recipe, corpus: Corpus) -> tuple[Any, Any]:
    """The model and the tokenizer, for a recipe with all its defaults filled in."""
    set_seed(recipe.seed)
    if recipe.init_from:
        checkpoint = Checkpoint.find(recipe.init_from)
        if (kind := checkpoint.config["model_type"]) != recipe.model:
            raise InputError(f"{recipe.init_from} is a {kind} model, so it needs --model {kind}")
        checkpoint.tokenizer()  # refuses one that does not match
        model = load_model(checkpoint, dropout=recipe.dropout)
        tokenizer = AutoTokenizer.from_pretrained(checkpoint.folder, trust_remote_code=False)
    else:
        assert recipe.size and recipe.vocab_size
        texts = (text for pair in spread(corpus.train, _TOKENIZER_PAIRS) for text in pair)
        tokenizer = train_tokenizer(texts, recipe.vocab_size)
        model = new_model(recipe.model, recipe.size, tokenizer, dropout=recipe.dropout)
    model.config.source_lang, model.config.target_lang = recipe.source_lang, recipe.target_lang
    return model, tokenizer


def new_model(kind: str, size: str, tokenizer: Any, **changes: Any) -> Any:
    """A CMLM, or the Marian model with the same layers and vocabulary."""
    ids = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
    settings = size_settings(size) | ids | {"vocab_size": len(tokenizer), "max_position_embeddings": MAX_LENGTH}
    if kind == "cmlm":
        return CMLMForConditionalGeneration(CMLMConfig(**settings | changes, mask_token_id=tokenizer.mask_token_id))

    ids |= {"decoder_start_token_id": tokenizer.pad_token_id, "forced_eos_token_id": tokenizer.eos_token_id}
    marian = {"activation_function": "relu", "scale_embedding": True, "format_version": FORMAT_VERSION}
    model = MarianMTModel(MarianConfig(**settings | ids | marian | changes))
    with torch.no_grad():
        embeddings = model.get_input_embeddings().weight
        embeddings.normal_(std=0.5 * model.config.d_model**-0.5)
        embeddings[tokenizer.pad_token_id] = 0
        model.final_logits_bias[0, tokenizer.pad_token_id] = BANNED
    model.generation_config = GenerationConfig(**ids, num_beams=5, max_length=MAX_LENGTH)
    return model
