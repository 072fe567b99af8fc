"""Both models in the hands of stock Transformers and PEFT."""

import copy

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch.testing import assert_close
from transformers import (
    AutoModelForSeq2SeqLM,
    DataCollatorForSeq2Seq,
    EarlyStoppingCallback,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    TrainerCallback,
)
from transformers.integrations import integration_utils

from hf_nat import NATTrainer, NATTrainingArguments, Noise
from hf_nat.data.noisy_pairs import EditCollator, NoisyPairs
from hf_nat.evaluation import translation_metrics

pytestmark = pytest.mark.parametrize("kind", ["cmlm", "secoco"])
QUICK = {"use_cpu": True, "bf16": False, "save_strategy": "no", "disable_tqdm": True, "generation_max_length": 16}


@pytest.fixture
def examples(pairs, tokenizer):
    return [dict(tokenizer(source, text_target=target)) for source, target in pairs if len(source.split()) == 9][:8]


def stock(model, tokenizer, examples, folder, **settings):
    args = Seq2SeqTrainingArguments(folder, **QUICK | settings)
    collator, metrics = DataCollatorForSeq2Seq(tokenizer, model), translation_metrics(tokenizer)
    return Seq2SeqTrainer(model, args, collator, examples, examples, tokenizer, compute_metrics=metrics)


def ours(model, tokenizer, examples, folder, **settings):
    args = NATTrainingArguments(folder, **QUICK | {"generation_num_beams": 1} | settings)
    return NATTrainer(model, args, train_dataset=examples, eval_dataset=examples, processing_class=tokenizer)


def test_the_stock_trainer_trains_and_generates(kind, make_model, tokenizer, examples, tmp_path):
    settings = {"max_steps": 90, "learning_rate": 6e-3, "predict_with_generate": True}
    trainer = stock(make_model(kind), tokenizer, examples, tmp_path, **settings)
    trainer.train()
    assert trainer.evaluate()["eval_bleu"] > 50


def test_the_stock_trainer_does_not_double_accumulated_gradients(kind, make_model, tokenizer, examples, tmp_path):
    norms = []
    for batches in (1, 2):
        model = make_model(kind)
        if kind == "cmlm":
            model.mask_target = lambda labels, fully, model=model: type(model).mask_target(model, labels, True)
        settings = {"per_device_train_batch_size": 8 // batches, "gradient_accumulation_steps": batches}
        trainer = stock(model, tokenizer, examples, tmp_path, max_steps=1, logging_steps=1, **settings)
        trainer.train()
        norms.append(trainer.state.log_history[0]["grad_norm"])
    assert norms[0] == pytest.approx(norms[1], rel=1e-4)


def test_a_plain_loop_trains_the_heads(kind, make_model, tokenizer, examples):
    model = make_model(kind, **{"edit_heads": True} if kind == "cmlm" else {})
    batch = EditCollator(DataCollatorForSeq2Seq(tokenizer))(list(NoisyPairs(examples, tokenizer, Noise.load("wmt"), 0)))
    model(**batch).loss.backward()
    assert model.edit_heads.deletion.weight.grad.any() and model.edit_heads.insertion.weight.grad.any()


def test_gradient_checkpointing_changes_no_weight(kind, make_model, tokenizer, examples, tmp_path):
    trainers = [
        ours(
            make_model(kind),
            tokenizer,
            examples,
            tmp_path,
            max_steps=1,
            muon=False,
            optim="sgd",
            gradient_checkpointing=on,
        )
        for on in (False, True)
    ]
    for trainer in trainers:
        trainer.train()
    assert trainers[1].model.is_gradient_checkpointing
    assert_close(*(trainer.model.state_dict() for trainer in trainers))


def test_early_stopping_and_report_to(kind, make_model, tokenizer, examples, tmp_path, monkeypatch):
    seen = set()

    class Board(TrainerCallback):
        def on_log(self, *args, logs, **kwargs):
            seen.update(logs)

    monkeypatch.setitem(integration_utils.INTEGRATION_TO_CALLBACK, "tensorboard", Board)
    steps = {"eval_strategy": "steps", "save_strategy": "steps", "eval_steps": 1, "save_steps": 1, "logging_steps": 1}
    best = {"load_best_model_at_end": True, "metric_for_best_model": "bleu", "report_to": "tensorboard"}
    trainer = ours(make_model(kind), tokenizer, examples, tmp_path, max_steps=50, learning_rate=0, **steps, **best)
    trainer.add_callback(EarlyStoppingCallback(2))
    trainer.train()
    assert trainer.state.global_step == 3 and {"token_loss", "eval_bleu"} <= seen


@pytest.mark.parametrize("make_trainer", [stock, ours])
def test_lora_trains_saves_and_merges(kind, make_trainer, make_model, tokenizer, examples, tmp_path):
    base = make_model(kind)
    heads = ["edit_heads"] if kind == "secoco" else None
    config = LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=["q_proj", "v_proj", "fc2"], modules_to_save=heads)
    model = get_peft_model(copy.deepcopy(base), config)
    trainer = make_trainer(
        model, tokenizer, examples, tmp_path, max_steps=20, learning_rate=1e-2, predict_with_generate=True
    )
    batch = DataCollatorForSeq2Seq(tokenizer)(examples)
    trainer.train()
    assert model.eval()(**batch).loss < base.eval()(**batch).loss - 0.05 and "eval_bleu" in trainer.evaluate()
    assert torch.equal(model.get_input_embeddings().weight, base.get_input_embeddings().weight)
    trainer.save_model()
    merged = PeftModel.from_pretrained(base, tmp_path).merge_and_unload().eval()
    assert_close(merged(**batch).logits, model.eval()(**batch).logits, atol=1e-4, rtol=1e-4)
    if heads and make_trainer is ours:
        assert merged.edit_heads.deletion.weight.any()


def test_added_tokens_train_and_reload(kind, make_model, tokenizer, tmp_path):
    model, size = make_model(kind), len(tokenizer)
    model.resize_token_embeddings(size + 2, mean_resizing=False)
    ours(
        model,
        tokenizer,
        [{"input_ids": [size, 0], "labels": [size + 1, 0]}],
        tmp_path,
        max_steps=1,
        noise="none",
        calibrate=False,
    ).train()
    model.save_pretrained(tmp_path)
    assert_close(AutoModelForSeq2SeqLM.from_pretrained(tmp_path).state_dict(), model.state_dict())
