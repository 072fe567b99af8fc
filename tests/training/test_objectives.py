import pytest
import torch
from torch.testing import assert_close
from transformers import DataCollatorForSeq2Seq

from hf_nat import NATTrainer, NATTrainingArguments
from hf_nat.data.encoded import EncodedPairs
from hf_nat.data.synthetic import synthetic_pairs
from hf_nat.training.cpu_kernels import attention, dropout
from hf_nat.training.objectives import choose_objectives
from hf_nat.training.padding import tight_parts
from hf_nat.workflows.tuning import translator_of, validation_bleu


def trained(model, tokenizer, pairs, folder, objective, steps, **settings):
    settings = {
        "max_tokens": 500,
        "warmup_steps": 10,
        "bf16": False,
        "learning_rate": 6e-3,
        "decay_share": 0.5,
    } | settings
    arguments = NATTrainingArguments(folder, objective=objective, max_steps=steps, save_strategy="no", **settings)
    NATTrainer(model, arguments, train_dataset=EncodedPairs(pairs, tokenizer, 99), processing_class=tokenizer).train()
    return model


@pytest.mark.parametrize("objective", ["glat", "axe"])
def test_a_model_learns_to_translate(objective, make_model, tokenizer, ordered_pairs, tmp_path):
    model = trained(make_model(), tokenizer, ordered_pairs[:260], tmp_path, objective, 120)
    assert validation_bleu(model, tokenizer, ordered_pairs[260:]) > 80
    assert model.config.writes_blanks == (objective == "axe")


def test_ctc_learns_real_repeats_and_its_bigram_loss_keeps_them(make_model, tokenizer, ordered_pairs, tmp_path):
    pairs = [(source, target.replace("gatu", "gatu gatu")) for source, target in ordered_pairs]
    model = trained(make_model(upsampling=2), tokenizer, pairs[:260], tmp_path, "ctc", 120)
    trained(model, tokenizer, pairs[:260], tmp_path, "ctc_bigrams", 20, learning_rate=1e-3)
    assert validation_bleu(model, tokenizer, pairs[260:]) > 80
    source = next(source for source, target in pairs[260:] if "gatu" in target)
    assert "gatu gatu" in translator_of(model, tokenizer).translate([source])[0]


@pytest.mark.parametrize(("objective", "shape"), [("glat", {}), ("ctc", {"upsampling": 2})])
def test_glancing_shows_half_as_many_right_tokens_as_a_first_pass_gets_wrong(
    objective, shape, make_model, tokenizer, pairs
):
    model = make_model(**shape).train()
    batch = dict(DataCollatorForSeq2Seq(tokenizer)(list(EncodedPairs(pairs[:8], tokenizer, 99))))
    [chosen] = choose_objectives(model, NATTrainingArguments(objective=objective))
    prepared = chosen.prepare(batch)
    tokens, real = prepared["decoder_input_ids"], prepared["decoder_attention_mask"]
    shown = real & (tokens != model.config.mask_token_id)
    if objective == "glat":
        allowed = batch["labels"].clamp(min=0).unique()
        guesses = allowed[model.eval()(**batch).logits[:, :, allowed].argmax(2)]
        assert torch.equal(shown.sum(1), ((guesses != batch["labels"]) & real).sum(1) // 2)
        assert torch.equal(tokens[shown], batch["labels"][shown]) and (prepared["labels"][shown] == -100).all()
    for row, seen, labels in zip(tokens, shown, batch["labels"].tolist(), strict=True):
        rest = iter(labels)  # what is shown is part of the target, in its order
        assert seen.any() and all(token in rest for token in row[seen & (row > 0)].unique_consecutive().tolist())


def test_an_objective_for_the_other_kind_of_cmlm_is_refused(make_model):
    with pytest.raises(ValueError, match="ctc needs a CMLM with upsampling"):
        choose_objectives(make_model(), NATTrainingArguments(objective="ctc"))


def test_made_up_words_teach_a_model_to_carry_over_numbers(make_model, tokenizer, tmp_path):
    from hf_nat.data.synthetic import _target_phrases

    pairs = [(source, " ".join(_target_phrases(source))) for source, _ in synthetic_pairs(1000)]
    model = trained(make_model(upsampling=2), tokenizer, pairs, tmp_path, "ctc", 250, copy_share=0.7, glancing=0)
    sources = [f"old {number} sleep near red bridges" for number in ("1100", "47", "2016", "358", "90210", "777")]
    outputs = tokenizer.batch_decode(model.eval().generate(**tokenizer(sources, padding=True, return_tensors="pt")))
    assert sum(f" {source.split()[1]} " in output for source, output in zip(sources, outputs, strict=True)) >= 5


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_batch_with_a_long_sentence_is_split_and_loses_nothing(tokenizer, side, monkeypatch):
    monkeypatch.setattr(tokenizer, "padding_side", side)
    rows = [{"input_ids": [5 + i] * size, "labels": [7 + i] * size} for i, size in enumerate([4] * 20 + [40] + [5] * 9)]
    parts = tight_parts(dict(DataCollatorForSeq2Seq(tokenizer)(rows)))
    assert [tuple(part["input_ids"].shape) for part in parts] == [(29, 5), (1, 40)]
    found = [
        {"input_ids": ids[real.bool()].tolist(), "labels": labels[labels >= 0].tolist()}
        for part in parts
        for ids, real, labels in zip(part["input_ids"], part["attention_mask"], part["labels"], strict=True)
    ]
    assert sorted(found, key=lambda row: row["labels"]) == rows


def test_our_dropout_drops_its_share_everywhere_and_keeps_the_mean():
    torch.manual_seed(0)
    values = dropout(torch.ones(100_001, 4), 0.1)
    assert_close((values == 0).float().mean(0), torch.full((4,), 0.1), atol=0.004, rtol=0)
    assert values.mean().item() == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize("kind", ["none", "causal", "boolean", "bias"])
def test_our_attention_has_the_value_and_gradient_of_pytorchs(kind):
    torch.manual_seed(0)
    inputs = [torch.randn(2, 3, 5, 8).bfloat16().requires_grad_() for _ in range(3)]
    mask = {"boolean": torch.rand(2, 1, 5, 5) + torch.eye(5) > 0.5, "bias": torch.randn(2, 3, 5, 5)}.get(kind)
    found = attention(*inputs, mask, is_causal=kind == "causal")
    wanted = torch.nn.functional.scaled_dot_product_attention(*(x.float() for x in inputs), mask, 0, kind == "causal")
    assert_close(found.float(), wanted, atol=0.03, rtol=0)
    assert_close(*(torch.autograd.grad(x.square().sum(), inputs) for x in (found, wanted)), atol=0.1, rtol=0.03)
