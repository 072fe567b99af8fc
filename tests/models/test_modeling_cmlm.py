import json

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.testing import assert_close
from transformers import AutoModelForSeq2SeqLM

from hf_nat import CMLMConfig, CMLMForConditionalGeneration
from hf_nat.models.decoding import DecodingSettings

SOURCE = torch.tensor([[300, 301, 302, 303, 0]])


@pytest.mark.parametrize(
    ("size", "least", "most"), [("tiny", 2, 3), ("small", 8, 10), ("base", 58, 65), ("big", 205, 215)]
)
def test_sizes_in_millions_of_parameters(size, least, most):
    with torch.device("meta"):
        model = CMLMForConditionalGeneration(CMLMConfig.from_size(size, vocab_size=32000))
    assert least < sum({id(p): p.numel() for p in model.parameters()}.values()) / 1e6 < most


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_the_first_position_sees_the_last(make_model, attention):
    model = make_model(attn_implementation=attention).eval()
    first, second = (model(SOURCE, decoder_input_ids=torch.tensor([[2, 2, last]])).logits for last in (310, 311))
    assert not torch.allclose(first[0, 0], second[0, 0], atol=1e-6)


@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_and_neighbours_change_nothing(make_model, tokenizer, side):
    model, texts = make_model().eval(), ["old cats sing", "tall dogs wait near red boats every cold night"]
    together = tokenizer(texts, text_target=texts, padding=True, padding_side=side, return_tensors="pt")
    alone = tokenizer(texts[:1], text_target=texts[:1], return_tensors="pt")
    padded, expected = model(**together), model(**alone)
    assert_close(padded.logits[0][together.labels[0] != tokenizer.pad_token_id][:-1], expected.logits[0, :-1])
    assert_close(padded.length_logits[0], expected.length_logits[0])


def test_loss_is_cross_entropy_of_masked_tokens_and_of_the_length(make_model):
    output = make_model()(
        SOURCE, decoder_input_ids=torch.tensor([[2, 311, 2]]), labels=torch.tensor([[310, -100, 312]])
    )
    tokens = cross_entropy(output.logits[0, [0, 2]], torch.tensor([310, 312]))
    assert_close(output.loss, tokens - 0.1 * output.length_logits.log_softmax(-1)[0, 2])


def test_masking_hides_from_one_token_to_all_and_scores_only_those(make_model):
    labels = torch.tensor([[310, 311, 312, 313, 0, -100]]).expand(2000, -1)
    batch = make_model().mask_target(labels)
    masked = batch["decoder_input_ids"] == 2
    assert torch.equal(batch["labels"], labels.masked_fill(~masked, -100))
    assert not masked[:, 4:].any() and not batch["decoder_attention_mask"][:, 4:].any()
    assert_close(masked.sum(1).bincount() / 2000, torch.tensor([0, 0.175, 0.175, 0.175, 0.475]), atol=0.04, rtol=0)


def test_a_plain_loop_learns_a_pair(make_model):
    model, labels = make_model(), torch.tensor([[320, 315, 330, 312, 340, 341, 0]])
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(60):
        model(SOURCE, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    assert torch.equal(model.eval().generate(SOURCE), labels[:, :-1])


def test_saving_keeps_weights_ties_token_kinds_and_decoding_settings(make_model, tokenizer, tmp_path):
    model, settings = make_model(can_refine=True).eval(), DecodingSettings(2, 3, 0.1, 0.5, False)
    model.learn_token_kinds(tokenizer)
    model.store_decoding_settings(settings)
    loaded = model
    for folder in (tmp_path / "once", tmp_path / "twice"):
        loaded.save_pretrained(folder)
        loaded = AutoModelForSeq2SeqLM.from_pretrained(folder)
    assert loaded.lm_head.weight is loaded.shared.weight
    assert loaded.decoding_settings() == settings
    assert torch.equal(loaded.token_kinds, model.token_kinds) and loaded.token_kinds.any()
    assert_close(loaded(SOURCE, labels=SOURCE).logits, model(SOURCE, labels=SOURCE).logits)


def test_a_newer_format_is_refused(make_model, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(make_model().config.to_dict() | {"format_version": 99}))
    with pytest.raises(ValueError, match="format 99"):
        CMLMConfig.from_pretrained(tmp_path)


def test_new_tokens_can_be_translated(make_model):
    model = make_model().eval()
    size = model.config.vocab_size
    model.resize_token_embeddings(size + 2, mean_resizing=False)
    assert model.generate(torch.tensor([[size + 1, size, 0]])).shape[0] == 1
    assert len(model.token_kinds) == model.lm_head.out_features == size + 2


def test_a_source_over_the_limit_is_refused_rather_than_cut(make_model):
    with pytest.raises(ValueError, match="257 tokens is over this model's limit of 256"):
        make_model().generate(torch.full((1, 257), 300))
