"""Any sequence-to-sequence model of Transformers, as a translator of whole lines."""

import hashlib
import logging
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..translation.batches import in_batches
from ..translation.checkpoint import MODEL_TYPES, Checkpoint, model_folder, read_json
from ..translation.runtimes import choose_runtime, open_runtime
from ..translation.splitting import tidy

logger = logging.getLogger(__name__)

# Why a line has no translation.
TOO_LONG, EMPTY, RUNAWAY, UNSPELLABLE = FAULTS = ("too_long", "empty", "runaway", "unspellable")
_LONGEST = 512  # tokens


@dataclass(frozen=True)
class TeacherSettings:
    """`source_code` and `target_code` are the languages as a model such as M2M100 or NLLB names them."""

    source_code: str
    target_code: str
    prefix: str | None = None
    num_beams: int = 4


def teacher_digest(folder: Path) -> str:
    """Of the weights, the configs and the vocabulary, wherever they are kept."""
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in (".safetensors", ".bin", ".onnx", ".json", ".spm", ".model"):
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


class Teacher:
    """Ids in and out, and the faults of the result. `open_teacher` picks the subclass."""

    runtime: str
    prefix: str
    longest: int
    unknown: int | None

    def encode(self, texts: list[str]) -> list[list[int]]:
        raise NotImplementedError

    def run(self, rows: list[list[int]]) -> list[list[int]]:
        """With no padding in the result."""
        raise NotImplementedError

    def decode(self, ids: list[int]) -> str:
        raise NotImplementedError

    def translate(self, texts: list[str]) -> list[tuple[str, str | None]]:
        """Each line's translation and None, or nothing and its fault."""
        rows = self.encode([self.prefix + text for text in texts])
        chosen = [index for index, row in enumerate(rows) if texts[index] and len(row) <= self.longest]
        results: list[tuple[str, str | None]] = [("", TOO_LONG if text else EMPTY) for text in texts]
        for index, ids in zip(chosen, self.run([rows[index] for index in chosen]), strict=True):
            text = tidy(self.decode(ids))
            runaway = len(ids) >= min(most_tokens(len(rows[index])), self.longest - 3)
            fault = RUNAWAY if runaway else UNSPELLABLE if self.unknown in ids else None if text else EMPTY
            results[index] = ("", fault) if fault else (text, None)
        return results


def most_tokens(source_tokens: int) -> int:
    """A translation that reaches this length has run away."""
    return 3 * source_tokens + 10


class _OwnTeacher(Teacher):
    """A CMLM, Secoco or Marian model, on the runtimes of `Translator`."""

    def __init__(self, folder: Path, settings: TeacherSettings, runtime: str, device: str, threads: int) -> None:
        checkpoint = Checkpoint.find(folder)
        config, vocabulary = checkpoint.config, checkpoint.vocabulary()
        self.longest = min(_LONGEST, config["max_position_embeddings"])
        decoding = (
            {} if config["model_type"] == "cmlm" else {"num_beams": settings.num_beams, "max_length": self.longest}
        )
        self.runtime = choose_runtime(checkpoint, runtime, device, decoding)
        self._engine = open_runtime(self.runtime, checkpoint, vocabulary, device, threads, decoding)
        self.encode, self.decode, self._pad = vocabulary.encode, vocabulary.decode, config["pad_token_id"]  # type: ignore[method-assign, assignment]
        self.unknown = vocabulary.target_tokens.index("<unk>") if "<unk>" in vocabulary.target_tokens else None
        self.prefix = f"{settings.prefix.strip()} " if settings.prefix else ""
        tags = [token for token in vocabulary.source_tokens if token.startswith(">>") and token.endswith("<<")]
        if tags and settings.prefix != "" and self.prefix.strip() not in tags:
            raise InputError(
                f"{folder} writes several languages, so its prefix must be a tag: {', '.join(tags[:20])}. "
                "If the sources have their own, give an empty prefix"
            )
        taught = config.get("source_lang"), config.get("target_lang")
        if taught == (settings.target_code, settings.source_code):
            raise InputError(f"{folder} translates {taught[0]} to {taught[1]}, which is the other direction")

    def run(self, rows: list[list[int]]) -> list[list[int]]:
        return [[token for token in ids if token != self._pad] for ids in self._engine.run(rows)]


class _ForeignTeacher(Teacher):
    """T5, M2M100, NLLB, mBART and the rest, with their own tokenizers."""

    def __init__(self, folder: Path, settings: TeacherSettings, runtime: str, device: str, threads: int) -> None:
        from transformers import AutoConfig, AutoTokenizer

        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if not config.is_encoder_decoder:
            raise InputError(f"{folder} holds a {config.model_type} model, which is not a sequence-to-sequence one")
        self._tokenizer = tokenizer = AutoTokenizer.from_pretrained(
            folder, trust_remote_code=False, split_special_tokens=True
        )
        self._beams, self.unknown = settings.num_beams, tokenizer.unk_token_id
        self.longest = min(_LONGEST, getattr(config, "max_position_embeddings", _LONGEST))
        self.prefix = _prefix(config, settings)
        self._first = self._language_token(settings.target_code) if hasattr(tokenizer, "src_lang") else None
        if self._first is not None:
            self._language_token(settings.source_code)
            tokenizer.src_lang = settings.source_code
        fast = device == "cpu" and runtime != "torch" and find_spec("ctranslate2")
        self._engine = _converted(folder, threads) if fast else None
        self.runtime = "torch" if self._engine is None else "ctranslate2"
        if runtime not in ("auto", self.runtime):
            raise InputError(f"The {runtime} runtime is not installed, or cannot run {folder} on {device}")
        if self._engine is None:
            self._model = _loaded(folder, device)

    def _language_token(self, code: str) -> int:
        token = self._tokenizer.convert_tokens_to_ids(
            getattr(self._tokenizer, "lang_code_to_token", {}).get(code, code)
        )
        if token not in {*self._tokenizer.all_special_ids, *getattr(self._tokenizer, "id_to_lang_token", ())} - {
            self.unknown
        }:
            raise InputError(f"The teacher has no language {code}. Give its own codes for the languages: see --help")
        return token

    def encode(self, texts: list[str]) -> list[list[int]]:
        return self._tokenizer(texts, return_attention_mask=False, verbose=False)["input_ids"]

    def decode(self, ids: list[int]) -> str:
        return self._tokenizer.decode(ids, skip_special_tokens=True)

    def run(self, rows: list[list[int]]) -> list[list[int]]:
        tokenizer = self._tokenizer
        if self._engine is None:
            return in_batches(rows, tokenizer.pad_token_id, 2048, lambda batches: map(self._generate, batches))
        from ..translation.ctranslate2_runtime import beam_options

        limit = min(self.longest, most_tokens(max(map(len, rows), default=0)) + 2)
        first = None if self._first is None else [tokenizer.convert_ids_to_tokens([self._first])] * len(rows)
        sources = [tokenizer.convert_ids_to_tokens(row) for row in rows]
        results = self._engine.translate_batch(sources, first, **beam_options({"num_beams": self._beams}, limit))
        return [tokenizer.convert_tokens_to_ids(result.hypotheses[0])[first is not None :] for result in results]

    def _generate(self, batch: Any) -> list[list[int]]:
        import torch

        input_ids, pad = torch.from_numpy(batch).to(self._model.device), self._tokenizer.pad_token_id
        options = {"num_beams": self._beams, "max_length": min(self.longest, most_tokens(batch.shape[1]) + 3)}
        options |= {} if self._first is None else {"forced_bos_token_id": self._first}
        outputs = self._model.generate(input_ids, attention_mask=input_ids != pad, do_sample=False, **options)
        return [[token for token in ids[1 + (self._first is not None) :] if token != pad] for ids in outputs.tolist()]


def open_teacher(name: str | Path, settings: TeacherSettings, runtime: str, device: str, threads: int) -> Teacher:
    folder = model_folder(name)
    if not (folder / "config.json").is_file():
        raise InputError(f"{name} has no config.json, so it is not a model")
    if read_json(folder / "config.json").get("model_type") in MODEL_TYPES:
        return _OwnTeacher(folder, settings, runtime, device, threads)
    try:
        return _ForeignTeacher(folder, settings, runtime, device, threads)
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"Cannot load the teacher {name}: {error}") from None


def _prefix(config: Any, settings: TeacherSettings) -> str:
    """T5 lists the prefixes of its tasks in its config, and with none it does not translate."""
    if settings.prefix is not None:
        return settings.prefix if not settings.prefix or settings.prefix[-1].isspace() else settings.prefix + " "
    tasks = getattr(config, "task_specific_params", None) or {}
    if task := tasks.get(f"translation_{settings.source_code}_to_{settings.target_code}"):
        return task.get("prefix", "")
    if any(name.startswith("translation_") for name in tasks):
        raise InputError("The teacher lists no task for these languages. Give its prefix, or an empty one")
    return ""


def _converted(folder: Path, workers: int) -> Any:
    """The model on CTranslate2, or None if that does not support it."""
    import ctranslate2

    with tempfile.TemporaryDirectory() as scratch:
        try:
            ctranslate2.converters.TransformersConverter(str(folder)).convert(scratch, None, "float32", force=True)
        except (ValueError, KeyError, AttributeError, NotImplementedError) as error:
            logger.info("CTranslate2 cannot convert the teacher, so PyTorch runs it: %.200s", error)
            return None
        return ctranslate2.Translator(scratch, inter_threads=workers, intra_threads=1)


def _loaded(folder: Path, device: str) -> Any:
    import torch
    from transformers import AutoModelForSeq2SeqLM

    dtype = torch.float32 if device == "cpu" else "auto"
    return AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=dtype, trust_remote_code=False).to(device).eval()
