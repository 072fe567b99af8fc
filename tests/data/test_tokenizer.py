import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from hf_nat.data.encoded import EncodedPairs
from hf_nat.data.tokenizer import train_tokenizer


@pytest.fixture(scope="module")
def reloaded(tokenizer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    tokenizer.save_pretrained(folder)
    return AutoTokenizer.from_pretrained(folder)


@given(words=st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), min_size=1))
@example(words=["</s>", "<pad>", "<mask>", "<unk>", "<0x41>", "▁", "你好😀", "a", ".", "n't"])
def test_any_text_comes_back_with_no_special_token_but_the_last(reloaded, words):
    text = " ".join(words)
    *ids, last = reloaded(text).input_ids
    assert last == reloaded.eos_token_id and not set(ids) & set(reloaded.all_special_ids)
    assert reloaded.decode(ids) == unicodedata.normalize("NFC", text)


def test_spacing_and_unicode_form_do_not_matter(tokenizer):
    assert tokenizer(" old\t\u00a0 cafe\u0301 ").input_ids == tokenizer("old café").input_ids


def test_the_size_holds_for_a_large_alphabet_and_padding_is_last():
    tokenizer = train_tokenizer([chr(0x4E00 + index) * 2 for index in range(2000)] * 2, 400)
    assert len(tokenizer) <= 400 and tokenizer.pad_token_id == len(tokenizer) - 1


def test_the_same_text_always_gives_the_same_vocabulary():
    texts = [chr(0x4E00 + index) * 2 for index in range(2000)]  # all tied, and too many to keep
    assert train_tokenizer(texts, 400).get_vocab() == train_tokenizer(texts, 400).get_vocab()


def test_a_generator_gives_the_same_vocabulary_as_a_list(pairs, tokenizer):
    assert train_tokenizer((text for pair in pairs for text in pair), 1000).get_vocab() == tokenizer.get_vocab()


def test_encoded_pairs_leave_out_long_ones_and_stay_aligned(tokenizer):
    pairs = [("old cats", "vela gatu"), ("old " * 20, "vela"), ("dogs", "kanu")]
    examples = EncodedPairs(pairs, tokenizer, max_length=10)
    assert [tuple(tokenizer.decode(ids[:-1]) for ids in example.values()) for example in examples] == pairs[::2]
