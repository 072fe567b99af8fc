"""Beam search on CTranslate2, for Marian and Secoco models."""

import io
import zipfile
from collections.abc import Mapping
from typing import Any

import ctranslate2

from ..data.vocabulary import Vocabulary
from ..errors import InputError
from .batches import WIDE, usable_cores
from .checkpoint import Checkpoint
from .export_cache import cached_export
from .reranking import Scored

_BATCH_TOKENS, _NARROW_BATCH_TOKENS = 2048, 768  # in all beams
_OPTIONS = {
    "num_beams": "beam_size",
    "length_penalty": "length_penalty",
    "repetition_penalty": "repetition_penalty",
    "no_repeat_ngram_size": "no_repeat_ngram_size",
    "max_new_tokens": "max_decoding_length",
}
# These need nothing done: ids, the ban on padding, and what makes no difference to the result.
_HARMLESS = ("_token_id", "bad_words_ids", "renormalize_logits", "use_cache", "max_length", "_version", "_model_config")


def unsupported_settings(checkpoint: Checkpoint, decoding: Mapping[str, Any]) -> list[str]:
    """The settings, stored or given, that only `generate` can honour."""
    stored = checkpoint.generation_config() if (checkpoint.folder / "generation_config.json").exists() else {}
    names = [name for name, value in stored.items() if value and not name.endswith(_HARMLESS)]
    if stored.get("bad_words_ids") not in (None, [[checkpoint.config["pad_token_id"]]]):
        names.append("bad_words_ids")
    return sorted({*names, *decoding} - {*_OPTIONS, "max_length"})


def beam_options(settings: Mapping[str, Any], longest: int, batch_tokens: int = _BATCH_TOKENS) -> dict[str, Any]:
    """CTranslate2's words for the fields of a `GenerationConfig`."""
    options = {"beam_size": 1, "max_decoding_length": min(longest, settings.get("max_length") or longest) - 1}
    options |= {theirs: settings[ours] for ours, theirs in _OPTIONS.items() if settings.get(ours) is not None}
    if options["beam_size"] < 1:
        raise InputError(f"num_beams must be at least 1, got {options['beam_size']}")
    batch = max(1, batch_tokens // options["beam_size"])
    return options | {"max_batch_size": batch, "batch_type": "tokens", "max_input_length": 0}


class CTranslate2Runtime:
    """One single-threaded worker for each core, in the precision of the export: fp32 unless it was told otherwise."""

    def __init__(
        self, checkpoint: Checkpoint, vocabulary: Vocabulary, decoding: Mapping[str, Any], threads: int | None
    ) -> None:
        if unknown := unsupported_settings(checkpoint, decoding):
            raise InputError(f"The ctranslate2 runtime has no decoding setting {', '.join(unknown)}")
        config, cores = checkpoint.config, threads or usable_cores()
        settings, wide = checkpoint.generation_config() | dict(decoding), config["d_model"] >= WIDE
        batch_tokens = _BATCH_TOKENS if wide else _NARROW_BATCH_TOKENS
        self._options = beam_options(settings, config["max_position_embeddings"], batch_tokens)
        self._tokens, self._target_tokens = vocabulary.source_tokens, vocabulary.target_tokens
        self._end = config["eos_token_id"]
        self._ids = {token: index for index, token in enumerate(vocabulary.target_tokens)}
        files = None if checkpoint.export else _converted_files(checkpoint)
        self._workers = self._lone = _engine(checkpoint, files, cores, 1)
        if cores > 1:  # workers take single sentences in turn, each with a cold cache
            self._lone = _engine(checkpoint, files, 1, cores if wide else 1)

    def run(self, rows: list[list[int]]) -> list[list[int]]:
        engine = self._lone if len(rows) == 1 else self._workers
        results = engine.translate_batch([[self._tokens[index] for index in row] for row in rows], **self._options)
        return [[self._ids[token] for token in result.hypotheses[0] if token in self._ids] for result in results]

    def run_scored(self, rows: list[list[int]]) -> list[Scored]:
        written = self.run(rows)
        return list(zip(written, self.rate(rows, [[*ids, self._end] for ids in written]), strict=True))

    def rate(self, rows: list[list[int]], targets: list[list[int]]) -> list[float]:
        """The mean log-probability of each target, which ends with the end of sentence."""
        results = self._workers.score_batch(
            [[self._tokens[index] for index in row] for row in rows],
            [[self._target_tokens[index] for index in row[:-1]] for row in targets],  # the engine adds it
            max_batch_size=_BATCH_TOKENS // 4,
            batch_type="tokens",
            max_input_length=0,
        )
        return [sum(result.log_probs) / len(result.log_probs) for result in results]


def _converted_files(checkpoint: Checkpoint) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(cached_export(checkpoint, "ctranslate2"))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _engine(
    checkpoint: Checkpoint, files: dict[str, bytes] | None, workers: int, threads: int
) -> ctranslate2.Translator:
    try:
        return ctranslate2.Translator(str(checkpoint.folder), inter_threads=workers, intra_threads=threads, files=files)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"Cannot load the model in {checkpoint.folder}: {error}") from None
