"""A vocabulary for each side, in OPUS-MT's layout."""

import io
import json
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

from sentencepiece import SentencePieceNormalizer, SentencePieceProcessor, SentencePieceTrainer, set_min_log_level
from transformers import MarianTokenizer

_SPACES = [chr(code) for code in range(0x3001) if chr(code).isspace() and chr(code) != " "]
_LONGEST = 4000  # characters of a text to learn from


def train_pieces(texts: Sequence[str], alphabet: Sequence[str], vocab_size: int) -> bytes:
    """A SentencePiece BPE model that spells whatever is outside `alphabet` in bytes, and changes only white space."""
    # The trainer refuses more characters than it has room for. A digit joins nothing, so it can stand for the rest.
    rare = dict.fromkeys(map(ord, set().union(*texts) - {*alphabet, *_SPACES}), "0")
    model = io.BytesIO()
    set_min_log_level(2)  # errors only
    SentencePieceTrainer.train(
        sentence_iterator=(text[:_LONGEST].translate(rare) if rare else text[:_LONGEST] for text in texts),
        model_writer=model,
        normalizer=SentencePieceNormalizer(
            norm_map=[(space, " ") for space in _SPACES],
            add_dummy_prefix=True,
            escape_whitespaces=True,
            remove_extra_whitespaces=True,
        ),
        model_type="bpe",
        vocab_size=vocab_size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,
        split_digits=True,
        max_sentence_length=4 * _LONGEST,
        bos_id=-1,
        eos_id=-1,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


def marian_tokenizer(models: Sequence[bytes], first: Sequence[str], last: str, **settings: object) -> MarianTokenizer:
    """One table of ids for both models' pieces, so that a model with shared embeddings needs no change."""
    processors = [SentencePieceProcessor(model_proto=model) for model in models]
    pieces = [processor.id_to_piece(index) for processor in processors for index in range(len(processor))]
    table = {piece: index for index, piece in enumerate(dict.fromkeys([*first, *pieces, last]))}
    folder = Path(tempfile.mkdtemp(prefix="hf-nat-"))
    files = [folder / name for name in ("source.spm", "target.spm", "vocab.json")]
    for file, content in zip(files, [*models, json.dumps(table).encode()], strict=True):
        file.write_bytes(content)
    tokenizer = MarianTokenizer(*map(str, files), **settings)
    weakref.finalize(tokenizer, shutil.rmtree, folder, ignore_errors=True)  # a copy of it reads the files again
    return tokenizer
