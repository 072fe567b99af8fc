"""Text to ids and back, for both kinds of tokenizer and without importing Transformers."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

from ..errors import InputError

LANGUAGE_TAG = re.compile(r"\s*(>>\w+<<)\s*")  # how a multilingual OPUS-MT model is told its target language
TOKENIZER_FILES = (
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"),
    *("source.spm", "target.spm", "vocab.json", "target_vocab.json"),
)
_SPECIAL = ("</s>", "<unk>", "<mask>", "<pad>")


class Vocabulary(Protocol):
    """A literal `</s>` or `<pad>` in the text is ordinary text. No token reaches across a space."""

    source_tokens: list[str]  # by id
    target_tokens: list[str]

    def encode(self, texts: Sequence[str], target: bool = False) -> list[list[int]]:
        """The ids of each text, which end with the end of sentence."""

    def locate(self, text: str) -> tuple[list[int], list[int]]:
        """The ids of a source, and the character at which each token starts, its leading space included."""

    def decode(self, ids: Sequence[int], target: bool = True) -> str:
        """The text, without special tokens."""


class JointVocabulary:
    """A `tokenizer.json`."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True
        self.source_tokens = self.target_tokens = _by_id(tokenizer.get_vocab())

    def encode(self, texts: Sequence[str], target: bool = False) -> list[list[int]]:
        if len(texts) == 1:  # waking the tokenizer's threads would cost more than the work
            return [self._tokenizer.encode(texts[0]).ids]
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(list(texts))]

    def locate(self, text: str) -> tuple[list[int], list[int]]:
        encoding = self._tokenizer.encode(text)
        return encoding.ids, [*(start for start, _ in encoding.offsets[:-1]), len(text)]

    def decode(self, ids: Sequence[int], target: bool = True) -> str:
        return self._tokenizer.decode(ids)


class MarianVocabulary:
    """OPUS-MT's layout: a SentencePiece model for each side, and one or two tables from pieces to ids."""

    def __init__(self, models: Sequence[SentencePieceProcessor], tables: Sequence[dict[str, int]]) -> None:
        self._models, self._tables = models, tables
        self.source_tokens, self.target_tokens = map(_by_id, tables)

    def encode(self, texts: Sequence[str], target: bool = False) -> list[list[int]]:
        parts = [self._split_tag(text) for text in texts]
        pieces = self._models[target].encode([rest for _, rest in parts], out_type=str, num_threads=1)
        return [self._ids(tag + row, target) for (tag, _), row in zip(parts, pieces, strict=True)]

    def locate(self, text: str) -> tuple[list[int], list[int]]:
        tag, rest = self._split_tag(text)
        found = self._models[0].encode(rest, return_type="offset_mapping")
        starts = [len(text) - len(rest) + start for start, _ in found["offsets"]]
        return self._ids(tag + found["pieces"], False), [*[0] * len(tag), *starts, len(text)]

    def decode(self, ids: Sequence[int], target: bool = True) -> str:
        tokens = self.target_tokens if target else self.source_tokens
        pieces = [tokens[index] + " " * bool(LANGUAGE_TAG.fullmatch(tokens[index])) for index in ids]
        # A piece of the other side comes back as it is, with its mark.
        text = self._models[target].decode_pieces([piece for piece in pieces if piece not in _SPECIAL])
        return " ".join(text.replace("▁", " ").split())

    def _split_tag(self, text: str) -> tuple[list[str], str]:
        match = LANGUAGE_TAG.match(text)
        return ([match[1]], text[match.end() :]) if match and match[1] in self._tables[0] else ([], text)

    def _ids(self, pieces: list[str], target: bool) -> list[int]:
        table = self._tables[target]
        return [*(table.get(piece, table["<unk>"]) for piece in pieces), table["</s>"]]


def vocabulary_of(tokenizer: Any) -> Vocabulary:
    """The vocabulary of a Transformers tokenizer."""
    if hasattr(tokenizer, "spm_source"):
        source = tokenizer.get_vocab()
        tables = [source, tokenizer.target_encoder if tokenizer.separate_vocabs else source]
        return MarianVocabulary([tokenizer.spm_source, tokenizer.spm_target], tables)
    return JointVocabulary(Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()))


def load_vocabulary(folder: Path) -> Vocabulary:
    """The vocabulary that `save_pretrained` wrote into `folder`."""

    def read(name: str, parse: Any) -> Any:
        if not (folder / name).is_file():
            raise InputError(f"{folder} has no {name}, so its tokenizer is missing")
        try:
            return parse((folder / name).read_bytes())
        except Exception as error:  # the libraries raise nothing more specific
            raise InputError(f"{folder / name} is not a tokenizer file: {error}") from None

    if not any(folder.glob("*.spm")):
        return JointVocabulary(read("tokenizer.json", Tokenizer.from_buffer))
    models = [
        read(f"{side}.spm", lambda data: SentencePieceProcessor(model_proto=data)) for side in ("source", "target")
    ]
    target_table = "target_vocab.json" if (folder / "target_vocab.json").exists() else "vocab.json"
    return MarianVocabulary(models, [read("vocab.json", json.loads), read(target_table, json.loads)])


def _by_id(table: dict[str, int]) -> list[str]:
    tokens = ["<unk>"] * (max(table.values()) + 1)
    for token, index in table.items():
        tokens[index] = token
    return tokens
