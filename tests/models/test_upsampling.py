"""The CMLM that fills slots, and the shortlist."""

from itertools import groupby

import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_nat import Translator
from hf_nat.models.decoding import search
from hf_nat.models.shortlist import token_logits
from hf_nat.translation.cuda_graphs import in_bucket

TEXTS = ["A dog.", "Several people wait for a train while a street musician plays an old violin.", "Kids are skating."]


@pytest.fixture
def model(shipped):
    return AutoModelForSeq2SeqLM.from_pretrained(shipped)


@pytest.fixture(scope="module")
def encode(shipped):
    tokenizer = AutoTokenizer.from_pretrained(shipped)
    return lambda texts, **options: tokenizer(texts, padding=True, return_tensors="pt", **options)


def unpadded(model, batch):
    return [[token for token in row if token != model.config.pad_token_id] for row in batch.tolist()]


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_batch_equals_the_collapsed_best_path_of_each_sentence(model, encode, side):
    expected = []
    for source in (encode([text]).input_ids for text in TEXTS):
        logits = model(source, labels=source).logits[0]
        assert len(logits) == 2 * source.shape[1]
        logits[:, 0] -= 1.5
        expected.append([token for token, _ in groupby(logits.argmax(1).tolist()) if token])
    output = model.generate(**encode(TEXTS, padding_side=side), length_offset=1.5, shortlist=False)
    assert unpadded(model, output) == expected


def test_a_shortlist_has_each_of_its_tokens_once_with_its_own_logit(model, encode):
    source, hidden = encode(TEXTS).input_ids, torch.randn(3, 2, model.config.d_model)
    logits, tokens = token_logits(model, hidden, source, shortlist=True)
    for row, ids in enumerate(source):
        listed = {*model.common_tokens.tolist(), *ids.tolist(), *model.shortlist[ids].flatten().tolist()}
        live = logits[row, 0] > -1000
        assert sorted(tokens[row, live].tolist()) == sorted(listed - {model.config.pad_token_id})
        assert_close(logits[row][:, live], model.lm_head(hidden[row])[:, tokens[row, live]], atol=1e-4, rtol=1e-4)


def test_training_drops_the_shortlist(model, encode, tmp_path):
    batch = encode(TEXTS)
    model.train()(**batch, labels=batch.input_ids).loss.backward()
    model.save_pretrained(tmp_path)
    again = AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    assert not again.decoding_settings().shortlist and not hasattr(again, "shortlist")
    assert torch.equal(again.generate(**batch), again.generate(**batch, shortlist=False))


def test_a_cuda_graphs_bucket_changes_nothing_and_no_shape_depends_on_a_value(model, encode):
    source, pad, settings = encode(TEXTS).input_ids, model.config.pad_token_id, model.decoding_settings()
    padded = in_bucket(source, pad)
    assert len(padded) == 4 and padded.shape[1] % 8 == 0
    tokens = search(model, padded, padded != pad, settings).tokens
    assert unpadded(model, tokens[:3]) == unpadded(model, model.generate(source))
    # The meta device has no values, so reading one is an error.
    assert search(model.to("meta"), padded.to("meta"), padded.to("meta") != pad, settings).tokens.shape == tokens.shape


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_graphs_translate_as_the_cpu_does(shipped):
    texts = ["A dog runs.", "Two men are playing soccer.", "A woman in a red dress is sitting on a bench."]
    graphs = Translator.from_pretrained(shipped, runtime="cuda-graphs", device="cuda")
    expected = Translator.from_pretrained(shipped, runtime="torch").translate(texts)
    assert graphs.translate(texts) == graphs.translate(texts) == expected
