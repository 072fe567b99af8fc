import copy
import json

import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from transformers import AutoTokenizer, MarianTokenizer

from hf_nat.data import tokenizer as tokenizer_module
from hf_nat.data.corpus import read_corpus
from hf_nat.data.encoded import EncodedPairs, WordEncoder
from hf_nat.data.tokenizer import default_vocab_size, learn_tokenizer, train_tokenizer
from hf_nat.data.vocabulary import vocabulary_of

CHINESE = ["你好，世界！", "我有12个ＡＢ（大）。", "他说：“用 Python 吧。”", "没见过的字：龘😀"]


@pytest.fixture(scope="module")
def corpus(pairs, tmp_path_factory):
    path = tmp_path_factory.mktemp("zh") / "c.tsv"
    rows = [f"{pair[0]} 12\t{CHINESE[n % 3]}{chr(0x5000 + n)}" for n, pair in enumerate(pairs)]
    path.write_text("\n".join(rows), encoding="utf-8")
    return read_corpus(path, "en", "zh")


@pytest.fixture(scope="module")
def folders(corpus, tmp_path_factory):
    saved = {kind: tmp_path_factory.mktemp(kind) for kind in ("joint", "separate", "tagged")}
    for kind, folder in saved.items():
        learn_tokenizer(corpus, 400, separate=kind != "joint").save_pretrained(folder)
    table = json.loads((saved["tagged"] / "vocab.json").read_text())
    (saved["tagged"] / "vocab.json").write_text(json.dumps(table | {">>deu<<": len(table)}))
    return saved


@pytest.fixture(scope="module", params=["joint", "separate", "tagged"])
def reloaded(request, folders):
    return AutoTokenizer.from_pretrained(folders[request.param])


@pytest.mark.parametrize("text", [*CHINESE, "a </s> <pad><mask> <0x41>"])
def test_text_comes_back_as_it_was(reloaded, text):
    *ids, last = reloaded(text_target=text).input_ids
    assert last == 0 and not set(ids) & set(reloaded.all_special_ids)
    assert reloaded.decode(ids) == vocabulary_of(reloaded).decode(ids) == text


PIECES = st.sampled_from([*" \t\xa0\u3000\u2028\x1c\x85\u0301\u200b▁,1e你😀", " ", "old", "cats", ">>deu<<", "</s>"])


@given(st.lists(st.lists(st.lists(PIECES).map("".join), max_size=4), max_size=3), st.booleans())
@example([[">>deu<< old >>deu<< cats", "old▁ cats", ""], ["old cats"]], False)
def test_encoding_by_words_is_the_plain_encoding(reloaded, blocks, target):
    vocabulary = vocabulary_of(reloaded)
    encoder = WordEncoder(vocabulary, target)
    for texts in blocks:
        ids, lengths = encoder.encode(pa.array(["cut off", *texts])[1:])
        plain = vocabulary.encode(texts, target)
        assert ids.tolist() == sum(plain, []) and lengths.tolist() == list(map(len, plain))


def test_words_that_are_not_remembered_are_encoded_all_the_same(tokenizer, pairs, monkeypatch):
    monkeypatch.setattr("hf_nat.data.encoded._KNOWN_BYTES", 200)
    monkeypatch.setattr("hf_nat.data.encoded.BLOCK_ROWS", 2)
    examples = EncodedPairs(pairs[:40], tokenizer, 256)
    assert [example["labels"] for example in examples] == tokenizer([target for _, target in pairs[:40]]).input_ids
    assert len(EncodedPairs([], tokenizer, 256)) == 0


def test_separate_vocabularies_have_the_layout_of_opus_mt(folders, corpus):
    tokenizer = AutoTokenizer.from_pretrained(folders["separate"])
    assert type(tokenizer) is MarianTokenizer and max(len(tokenizer.spm_source), len(tokenizer.spm_target)) <= 400
    ids = [tokenizer.eos_token_id, tokenizer.unk_token_id, tokenizer.mask_token_id, tokenizer.pad_token_id]
    assert ids == [0, 1, 2, len(tokenizer) - 1]
    assert tokenizer.tokenize("12")[-2:] == ["1", "2"] and tokenizer("old\t\xa0cats") == tokenizer("old cats")
    assert len(tokenizer(text_target="你好").input_ids) < len(tokenizer("你好").input_ids)
    for name in ("source.spm", "target.spm"):  # learnt twice
        assert (folders["separate"] / name).read_bytes() == (folders["tagged"] / name).read_bytes()
    fresh = learn_tokenizer(corpus, 400, separate=True)
    assert copy.deepcopy(fresh)("old cats") == tokenizer("old cats")


def test_a_large_corpus_is_sampled_evenly(corpus, monkeypatch):
    monkeypatch.setattr(tokenizer_module, "_SAMPLE_BYTES", corpus.train.data.nbytes / 2.5)
    monkeypatch.setattr("hf_nat.data.store.BLOCK_ROWS", 100)
    texts = [text for row in corpus.train.to_list()[::3] for text in row.values()]
    assert learn_tokenizer(corpus, 600).get_vocab() == train_tokenizer(texts, 600).get_vocab()


def test_the_default_size_follows_the_corpus():
    assert [default_vocab_size(pairs) for pairs in (1, 3000, 30_000, 4_500_000)] == [1000, 2000, 6000, 32_000]
