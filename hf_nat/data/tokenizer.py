"""The joint BPE vocabulary."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

# CTranslate2 needs an <unk>, though byte fallback never produces one, and needs <pad> to come last.
EOS, UNK, MASK, PAD = "</s>", "<unk>", "<mask>", "<pad>"
_BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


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
