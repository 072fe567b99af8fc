"""Decoding with a predicted length."""

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_nat.models.decoding import DecodingSettings, search

TEXTS = [
    "old cats sing",
    "quiet cats wait under broken boats last warm spring with sudden fear near boats cats",
    "tall cats sleep under white boats next cold spring",
    "under white white sleep next",
]


@pytest.fixture(scope="module")
def model(with_length):
    return AutoModelForSeq2SeqLM.from_pretrained(with_length, can_refine=True)


@pytest.fixture(scope="module")
def encode(with_length):
    tokenizer = AutoTokenizer.from_pretrained(with_length)
    return lambda texts, **options: tokenizer(texts, padding=True, return_tensors="pt", **options)


def unpadded(model, batch):
    return [[token for token in row if token != model.config.pad_token_id] for row in batch.tolist()]


@torch.no_grad()
def mask_predict(model, source, candidates, threshold, iterations):
    """Ghazvininejad et al.'s algorithm, for one sentence and one length at a time."""
    mask = model.config.mask_token_id
    likelihoods = model(source, labels=source).length_logits[0].softmax(-1)
    results = []
    for index in likelihoods.argsort(descending=True)[:candidates].tolist():
        if likelihoods[index] < threshold * likelihoods.max():
            continue
        length = index + 1
        tokens, scores = [mask] * length, [0.0] * length
        for iteration in range(iterations):
            count = max(1, length * (iterations - iteration) // iterations)
            worst = sorted(range(length), key=scores.__getitem__)[:count]
            shown = [mask if place in worst else token for place, token in enumerate(tokens)]
            log_probs = model(source, decoder_input_ids=torch.tensor([shown])).logits[0].log_softmax(-1)
            for place in worst:
                tokens[place], scores[place] = log_probs[place].argmax().item(), log_probs[place].max().item()
        results.append((sum(scores) / length, tokens))
    return max(results)[1]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(("candidates", "threshold", "iterations"), [(1, 0, 1), (5, 0, 1), (5, 0.5, 1), (3, 0, 4)])
def test_a_batch_equals_mask_predict_on_each_sentence(model, encode, side, candidates, threshold, iterations):
    settings = DecodingSettings(
        iterations, candidates, threshold, length_offset=0, deduplicate=False, unseen_pair_penalty=0
    )
    output = model.generate(**encode(TEXTS, padding_side=side), **vars(settings))
    expected = [mask_predict(model, encode([text]).input_ids, candidates, threshold, iterations) for text in TEXTS]
    assert unpadded(model, output) == expected


def test_extra_lengths_are_tried_only_where_the_predictor_is_unsure(with_length, encode):
    def lengths_tried(doubt):
        model, rows = AutoModelForSeq2SeqLM.from_pretrained(with_length), []
        model.length_predictor.shares.bias.data[1] += doubt
        with model.decoder_layers[0].register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0]))):
            model.generate(**encode(TEXTS[2:3]), length_candidates=1000, candidate_threshold=0.3)
        return rows[0]

    assert 1 == lengths_tried(-50) < lengths_tried(20) < 12


def test_the_offset_lengthens_the_output(model, encode):
    short, long = (model.generate(**encode(TEXTS[1:2]), length_offset=x, deduplicate=False) for x in (-9, 9))
    assert short.shape[1] < long.shape[1]


def test_a_model_that_only_saw_full_masks_does_not_iterate(with_length, model, encode):
    batch, one_pass_only = encode(TEXTS), AutoModelForSeq2SeqLM.from_pretrained(with_length, can_refine=False)
    once = unpadded(model, model.generate(**batch))
    assert unpadded(model, model.generate(**batch, num_iterations=4)) != once
    assert unpadded(model, one_pass_only.generate(**batch, num_iterations=4)) == once


def test_special_tokens_are_never_written(make_model):
    model = make_model().eval()  # untrained, it would copy the mask from its input
    output = model.generate(torch.tensor([[300, 301, 302, 0]]), deduplicate=False)
    assert output.numel() and not {0, 2, model.config.pad_token_id} & set(output[0].tolist())


def test_autoregressive_options_are_ignored_and_misspelt_ones_refused(model, encode):
    batch = encode(TEXTS)
    assert torch.equal(model.generate(**batch, num_beams=4, max_length=2, synced_gpus=False), model.generate(**batch))
    with pytest.raises(ValueError, match="does not take iterations"):
        model.generate(**batch, iterations=2)
    with pytest.raises(ValueError, match="length_candidates must be at least 1"):
        model.generate(**batch, length_candidates=0)


def test_all_candidates_come_back_and_include_the_winner(model, encode):
    batch, settings = encode(TEXTS), DecodingSettings(length_candidates=3, candidate_threshold=0)
    best, every = (
        search(model, batch.input_ids, batch.attention_mask.bool(), settings, keep) for keep in (False, True)
    )
    assert every.scores.shape == (4, 3)
    assert torch.equal(every.tokens[range(4), every.scores.argmax(1)], best.tokens)
