"""Learning the BPE vocabulary: a joint one, or one for each side."""

import json
import math
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from ..errors import InputError
from .corpus import Corpus
from .sentence_pieces import marian_tokenizer, train_pieces
from .settings import default_vocab_size
from .store import SIDES, blocks_of

__all__ = ["default_vocab_size", "learn_tokenizer", "load_tokenizer", "train_tokenizer"]

# CTranslate2 needs an <unk>, though byte fallback never produces one, and needs <pad> to come last.
EOS, UNK, MASK, PAD = "</s>", "<unk>", "<mask>", "<pad>"
_BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
_SAMPLE_BYTES = 50_000_000  # about eight million words


def learn_tokenizer(corpus: Corpus, vocab_size: int, separate: bool = False) -> Any:
    """Learn from pairs spread evenly through the corpus. With `separate`, each side gets `vocab_size` tokens."""
    step = math.ceil(corpus.train.data.nbytes / _SAMPLE_BYTES)
    sides: list[list[str]] = [[], []]
    start = 0
    for block in blocks_of(corpus.train):
        for texts, name in zip(sides, SIDES, strict=True):
            texts += block[name][-start % step :: step].to_pylist()
        start += len(block)
    if not separate:
        return train_tokenizer((text for pair in zip(*sides, strict=True) for text in pair), vocab_size)
    letters = (vocab_size - len(_BYTES) - 4) * 3 // 4
    return marian_tokenizer(
        [train_pieces(texts, _commonest_characters(texts, letters), vocab_size - 3) for texts in sides],
        first=(EOS, UNK, MASK),
        last=PAD,
        mask_token=MASK,
        split_special_tokens=True,
        source_lang=corpus.source_lang,
        target_lang=corpus.target_lang,
    )


def load_tokenizer(model: str) -> Any:
    """The tokenizer of a folder or Hub model, which must be of a kind that hf-nat trains with."""
    try:
        tokenizer = AutoTokenizer.from_pretrained(model, trust_remote_code=False)
    except Exception as error:  # the libraries raise nothing more specific
        raise InputError(f"{model} has no tokenizer that can be loaded: {error}") from None
    ids = [tokenizer(text).input_ids for text in ("a b", "a", "b")]
    if tokenizer.pad_token_id is None or ids[0] != ids[1][:-1] + ids[2] or ids[0][-1] != tokenizer.eos_token_id:
        raise InputError(f"The tokenizer of {model} is not like those of hf-nat and OPUS-MT models")
    return tokenizer


def train_tokenizer(texts: Iterable[str], vocab_size: int) -> PreTrainedTokenizerFast:
    """Learn a BPE vocabulary of at most `vocab_size` tokens that can spell any text.

    A token that starts a word starts with a space. Digits and punctuation are one character to a token.
    """
    texts = list(texts)  # read twice
    learnt_size = vocab_size - len(_BYTES) - 4
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFC(), normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip(), normalizers.Prepend(" ")]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r" ?(?:[\p{L}\p{M}]+|\S)"), "isolated")
    alphabet = _commonest_characters(texts, learnt_size * 3 // 4)
    trainer = trainers.BpeTrainer(
        vocab_size=learnt_size,
        min_frequency=2,
        initial_alphabet=alphabet,
        limit_alphabet=len(alphabet),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)

    # The trainer can only take byte tokens as added ones, which would then match a literal "<0x41>" in the text.
    learnt = json.loads(tokenizer.to_str())["model"]
    tokens = [EOS, UNK, MASK, *_BYTES, *sorted(learnt["vocab"], key=learnt["vocab"].get), PAD]
    tokenizer.model = models.BPE(
        {token: index for index, token in enumerate(tokens)},
        [tuple(merge) for merge in learnt["merges"]],
        byte_fallback=True,
    )
    tokenizer.post_processor = processors.TemplateProcessing(single=f"$A {EOS}", special_tokens=[(EOS, 0)])
    tokenizer.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)])
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        eos_token=EOS,
        unk_token=UNK,
        mask_token=MASK,
        pad_token=PAD,
        split_special_tokens=True,
        model_input_names=["input_ids", "attention_mask"],
    )


def _commonest_characters(texts: Iterable[str], most: int) -> list[str]:
    """Left to choose these itself, the trainer breaks ties at random, and two runs learn different vocabularies."""
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(unicodedata.normalize("NFC", text))
    return [" ", *[character for character, _ in counts.most_common() if not character.isspace()][: most - 1]]
