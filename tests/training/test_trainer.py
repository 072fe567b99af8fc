import copy

import pytest
import torch
from torch.nn.functional import cross_entropy, ctc_loss
from torch.testing import assert_close
from transformers import AutoModelForSeq2SeqLM, DataCollatorForSeq2Seq, TrainerCallback

from hf_nat import NATTrainer, NATTrainingArguments, ngram_oaxe_loss
from hf_nat.data.encoded import EncodedPairs
from hf_nat.errors import InputError


@pytest.fixture
def examples(pairs, tokenizer):
    """Of unequal lengths, so that a mean of the batches' means would be wrong."""
    shortened = [(source, " ".join(target.split()[: 1 + index])) for index, (source, target) in enumerate(pairs[:12])]
    return list(EncodedPairs(shortened, tokenizer, 256))


@pytest.fixture
def make_trainer(tmp_path, tokenizer, examples):
    def make(model, **settings):
        defaults = {"output_dir": tmp_path, "bf16": False, "use_cpu": True, "save_strategy": "no", "max_steps": 1}
        arguments = NATTrainingArguments(**defaults | settings)
        return NATTrainer(model, arguments, train_dataset=examples, eval_dataset=examples, processing_class=tokenizer)

    return make


class Gradients(TrainerCallback):
    def on_pre_optimizer_step(self, *args, model, **kwargs):
        self.values = {name: p.grad.clone() for name, p in model.named_parameters() if p.requires_grad}


def plain_edit_loss(model, batch, memory):
    """The paper's Equations 1 and 2, with one distribution over "nothing" and the tokens."""
    real = batch["attention_mask"].bool()
    deletion, insertion, gaps = model.edit_heads(batch["input_ids"], memory, real)
    tokens = (model.edit_heads.query(gaps) @ model.get_input_embeddings().weight[:-1].T).softmax(-1)
    missing = insertion.sigmoid()[..., None]
    inserted = torch.cat([1 - missing, missing * tokens], -1)[real].gather(1, batch["insertions"][real][:, None] + 1)
    deleted = torch.where(batch["deletions"] == 1, deletion.sigmoid(), 1 - deletion.sigmoid())[real]
    return -inserted.log().mean() - deleted.log().mean()


def plain_loss(model, objective, batch):
    """The loss of one whole batch, from logits and stock functions. Padding, the last token, is never a candidate."""
    output = model(**{name: value for name, value in batch.items() if name not in ("labels", "clean_input_ids")})
    logits, labels = output.logits[..., :-1], batch["labels"]
    if objective == "ctc":
        lengths = batch["decoder_attention_mask"].sum(1), (labels >= 0).sum(1)
        loss = ctc_loss(logits.log_softmax(2).transpose(0, 1), labels[labels >= 0], *lengths, reduction="sum")
        loss = loss / lengths[1].sum()
    elif objective == "ngram_oaxe":
        loss = ngram_oaxe_loss(logits, labels, n=2, margin=0.001, label_smoothing=0.1)
    else:
        loss = cross_entropy(logits.flatten(0, 1), labels.flatten(), label_smoothing=0.1)
    if "deletions" in batch:
        loss = loss + plain_edit_loss(model, batch, output.encoder_last_hidden_state)
    if "length_logits" in output:
        loss = loss + 0.1 * cross_entropy(output.length_logits, batch["decoder_attention_mask"].sum(1) - 1)
    return loss


@pytest.mark.parametrize(
    ("kind", "objective"),
    [
        ("marian", "cross_entropy"),
        ("secoco", "cross_entropy"),
        ("cmlm", "cross_entropy"),
        ("cmlm", "one_pass_cross_entropy"),
        ("cmlm", "ngram_oaxe"),
        ("cmlm", "glat"),
        ("cmlm", "ctc"),
    ],
)
def test_accumulated_gradients_equal_those_of_one_large_batch(make_model, make_trainer, kind, objective):
    model, gradients, seen = make_model(kind, **{"upsampling": 2} if objective == "ctc" else {}), Gradients(), []
    reference = copy.deepcopy(model)
    settings = {"objective": objective, "margin": 0.001, "max_grad_norm": 0, "logging_steps": 1}
    trainer = make_trainer(model, max_tokens=60, gradient_accumulation_steps=50, **settings)
    trainer.add_callback(gradients)
    step = trainer.training_step
    trainer.training_step = lambda model, batch, counts: seen.extend(batch["parts"]) or step(model, batch, counts)
    trainer.train()

    fill = {"labels": -100, "deletions": -100, "insertions": -100, "attention_mask": 0, "decoder_attention_mask": 0}
    whole = {
        name: torch.nn.utils.rnn.pad_sequence(
            [row for batch in seen for row in batch[name]], True, fill.get(name, model.config.pad_token_id)
        )
        for name in seen[0]
    }
    assert len(seen) > 2 and len(whole["labels"]) == 12
    expected = plain_loss(reference, objective, whole)
    expected.backward()
    wanted = {name: p.grad for name, p in reference.named_parameters() if p.requires_grad}
    # CTC's gradient is a difference of large log-probabilities, which leaves fewer digits.
    assert_close(gradients.values, wanted, **{"rtol": 1e-4, "atol": 2e-5} if objective == "ctc" else {})
    logged = trainer.state.log_history[0]
    assert logged["loss"] == pytest.approx(expected.item(), rel=1e-4)
    parts = {"marian": ["token"], "secoco": ["token", "deletion", "insertion"], "cmlm": ["token", "length"]}[kind]
    parts = parts[:1] if objective == "ctc" else parts
    assert sum(logged[f"{part}_loss"] for part in parts) == pytest.approx(expected.item(), rel=1e-4)


@pytest.mark.parametrize("kind", ["cmlm", "marian"])
def test_evaluation_reports_bleu_and_leaves_the_generation_config_alone(make_model, make_trainer, kind, capsys):
    trainer = make_trainer(make_model(kind), max_steps=250, learning_rate=6e-3)
    untrained = trainer.model.generation_config.to_dict()
    trainer.train()
    before = trainer.model.generation_config.to_dict()
    assert before in (untrained, untrained | {"eos_token_id": [0]})  # Transformers 5.17 makes it a list
    assert trainer.evaluate()["eval_bleu"] > 80
    assert trainer.model.generation_config.to_dict() == before
    printed = capsys.readouterr()
    assert kind == "cmlm" or trainer.model.config.use_cache
    assert not printed.out and "250/250" in printed.err


def test_the_evaluation_loss_is_the_objective(make_model, make_trainer, tokenizer, examples):
    model = make_model()
    reported = make_trainer(model, objective="ngram_oaxe", margin=0.001).evaluate()["eval_loss"]
    batch = dict(DataCollatorForSeq2Seq(tokenizer)(examples))
    expected = plain_loss(model, "ngram_oaxe", batch | model.mask_target(batch["labels"], fully=True))
    assert reported == pytest.approx(expected.item(), rel=1e-5)


@pytest.mark.parametrize(("objective", "expected"), [("cross_entropy", True), ("ngram_oaxe", False)])
def test_only_training_on_partly_masked_targets_allows_iterations(make_model, make_trainer, objective, expected):
    trainer = make_trainer(make_model(), objective=objective, eval_strategy="steps", eval_steps=1)
    trainer.train()
    assert trainer.model.config.can_refine is expected


def test_marian_keeps_its_zero_start_row_and_its_unsaved_positions(make_model, make_trainer, tmp_path):
    make_model("marian").save_pretrained(tmp_path / "start")
    model = AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "start")
    positions = model.model.encoder.embed_positions.weight.clone()
    make_trainer(model, max_steps=3).train()
    assert not model.lm_head.weight[-1].any()
    assert torch.equal(model.model.encoder.embed_positions.weight, positions)


@pytest.mark.parametrize("settings", [{"bf16": True}, {"gradient_checkpointing": True}, {"muon": False}], ids=str)
@pytest.mark.parametrize("objective", ["cross_entropy", "ngram_oaxe"])
def test_the_loss_falls_under_other_settings(make_model, make_trainer, objective, settings):
    trainer = make_trainer(make_model(), objective=objective, margin=0, max_steps=4, logging_steps=1, **settings)
    trainer.train()
    assert trainer.state.log_history[3]["loss"] < trainer.state.log_history[0]["loss"] - 0.05


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("objective", ["cross_entropy", "ngram_oaxe"])
def test_training_on_cuda(make_model, make_trainer, objective):
    settings = {"objective": objective, "margin": 0, "max_steps": 80, "learning_rate": 4e-3}
    trainer = make_trainer(make_model(), use_cpu=False, bf16=None, **settings)
    trainer.train()
    assert trainer.model.device.type == "cuda" and trainer.evaluate()["eval_bleu"] > 30


@pytest.mark.parametrize("has_bf16", [False, True])
def test_bf16_follows_the_hardware(monkeypatch, tmp_path, has_bf16):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True, "avx512_bf16": has_bf16})
    assert NATTrainingArguments(tmp_path, use_cpu=True).bf16 is has_bf16


def test_divergence_stops_the_run_before_it_is_saved(make_model, make_trainer, tmp_path):
    trainer = make_trainer(make_model(), learning_rate=1e30, max_steps=9, save_strategy="steps", save_steps=5)
    with pytest.raises(InputError, match="diverged"):
        trainer.train()
    assert not list(tmp_path.glob("checkpoint-*"))


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_checkpoint(make_model, make_trainer, tmp_path):
    trainer = make_trainer(make_model(), max_steps=6, save_strategy="steps", save_steps=2)
    length_loss = trainer.model.length_loss
    trainer.model.length_loss = lambda *args: length_loss(*args) + (torch.inf if trainer.state.global_step == 2 else 0)
    with pytest.raises(InputError, match="by update 4 the loss"):
        trainer.train()
    assert [path.name for path in tmp_path.glob("checkpoint-*")] == ["checkpoint-2"]


def test_a_one_pass_objective_needs_a_cmlm(make_model, make_trainer):
    with pytest.raises(ValueError, match="needs a CMLM"):
        make_trainer(make_model("marian"), objective="ngram_oaxe")
