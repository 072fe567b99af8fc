"""The model that a run starts from: a new one, or one made from a checkpoint."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import torch
from transformers import GenerationConfig, MarianConfig, MarianMTModel

from ..data.corpus import Corpus
from ..data.settings import MAX_LENGTH
from ..data.vocabulary import vocabulary_of
from ..errors import InputError
from ..losses.projection import BANNED
from ..models import CMLMConfig, CMLMForConditionalGeneration, SecocoConfig, SecocoForConditionalGeneration
from ..models.configuration_cmlm import size_settings
from ..models.formats import FORMAT_VERSION
from ..translation.checkpoint import Checkpoint, vocabulary_digest
from ..translation.torch_runtime import load_model

_OF_ANOTHER_CLASS = ("model_type", "architectures", "auto_map", "custom_pipelines", "_name_or_path", "dtype")


def model_to_train(
    kind: str,
    start: str | Path | None,
    size: str | None,
    tokenizer: Any,
    corpus: Corpus,
    edit_heads: bool = False,
    shape: dict[str, Any] | None = None,
    **changes: Any,
) -> Any:
    """A "cmlm", "secoco" or "marian" model, made from the checkpoint `start` or else new.

    `shape` may give the numbers of layers, and a CMLM's upsampling.
    """
    if start:
        checkpoint = Checkpoint.find(start)
        if checkpoint.vocabulary().source_tokens != vocabulary_of(tokenizer).source_tokens:
            raise InputError(f"The tokenizer is not that of {start}")
        model = convert(load_model(checkpoint, **changes), kind, tokenizer, edit_heads, shape)
    else:
        changes |= (shape or {}) | ({"edit_heads": edit_heads} if kind == "cmlm" else {})
        model = new_model(kind, size or "", tokenizer, **changes)
    config = model.config
    config.source_lang, config.target_lang = corpus.source_lang, corpus.target_lang
    config.vocabulary_digest = vocabulary_digest(vocabulary_of(tokenizer).source_tokens, config.to_dict())
    return model


def new_model(kind: str, size: str, tokenizer: Any, **changes: Any) -> Any:
    """A CMLM, or the Marian or Secoco model with the same layers and vocabulary."""
    ids = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
    settings = size_settings(size) | ids | {"vocab_size": len(tokenizer), "max_position_embeddings": MAX_LENGTH}
    if kind == "cmlm":
        return _new_cmlm(settings | changes | {"mask_token_id": _mask_token(tokenizer)})

    ids |= {"decoder_start_token_id": tokenizer.pad_token_id, "forced_eos_token_id": tokenizer.eos_token_id}
    marian = {"activation_function": "relu", "scale_embedding": True, "format_version": FORMAT_VERSION}
    model = MarianMTModel(MarianConfig(**settings | ids | marian | changes))
    with torch.no_grad():
        embeddings = model.get_input_embeddings().weight
        embeddings.normal_(std=0.5 * model.config.d_model**-0.5)
        embeddings[tokenizer.pad_token_id] = 0
        model.final_logits_bias[0, tokenizer.pad_token_id] = BANNED
    model.generation_config = GenerationConfig(**ids, num_beams=5, max_length=MAX_LENGTH)
    return convert(model, kind, tokenizer)


def convert(
    model: Any, kind: str, tokenizer: Any, edit_heads: bool = False, shape: dict[str, Any] | None = None
) -> Any:
    """A model of `kind` with every weight of `model` that it has a place for. A CMLM can gain edit heads."""
    found = model.config.model_type
    shape = {name: value for name, value in (shape or {}).items() if value != getattr(model.config, name, 0)}
    if found == kind and (hasattr(model, "edit_heads") or not edit_heads) and not shape:
        return model
    if found == "cmlm" and kind != "cmlm":
        raise InputError(f"{model.name_or_path} is a cmlm model, which cannot become a {kind} one. Use --model cmlm")
    settings = {name: value for name, value in model.config.to_dict().items() if name not in _OF_ANOTHER_CLASS}
    settings, weights = settings | shape, model.state_dict()
    edit_heads = edit_heads or found == "cmlm" and hasattr(model, "edit_heads")
    if not (edit_heads or kind == "secoco"):
        settings = {name: value for name, value in settings.items() if name not in ("edit_thresholds", "lexicon_bytes")}
    if kind == "secoco":
        converted = SecocoForConditionalGeneration(SecocoConfig(**settings))
    elif kind == "marian":
        converted = MarianMTModel(MarianConfig(**settings))
    else:
        if found != "cmlm":
            settings, weights = _marian_as_cmlm(settings, weights, tokenizer)
        converted = _new_cmlm(settings | {"edit_heads": edit_heads})
    places = {name: tensor.shape for name, tensor in converted.state_dict().items()}
    converted.load_state_dict(
        {name: weights[name] for name in weights if weights[name].shape == places.get(name)}, False
    )
    if (found == "cmlm") == (kind == "cmlm") and "upsampling" not in shape:
        converted.generation_config = model.generation_config
    return converted


def _new_cmlm(settings: dict[str, Any]) -> Any:
    settings = {name: value for name, value in settings.items() if name != "pair_table_size" or value}
    if settings.get("upsampling"):
        settings |= {"pair_table_size": 0, "can_refine": False, "writes_blanks": False}
    return CMLMForConditionalGeneration(CMLMConfig(**settings))


def _marian_as_cmlm(settings: dict[str, Any], weights: dict[str, Any], tokenizer: Any) -> tuple[dict, dict]:
    """The encoder works as it did. The decoder's layers are a start for learning to look both ways."""
    if not settings["share_encoder_decoder_embeddings"]:
        raise InputError("A CMLM has one embedding matrix, so it cannot start from a Marian model that has two")
    known = {option.name for option in fields(CMLMConfig)} - {"id2label", "label2id"}
    settings = {name: value for name, value in settings.items() if name in known}
    renamed = {name.removeprefix("model.").replace("coder.layers", "coder_layers"): weights[name] for name in weights}
    renamed["lm_head.weight"] = renamed["shared.weight"]
    return settings | {"encoder_locality": False, "mask_token_id": _mask_token(tokenizer)}, renamed


def _mask_token(tokenizer: Any) -> int:
    """OPUS-MT has no mask token. `<unk>` will do, since a decoder should never write it."""
    return tokenizer.unk_token_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
