"""Run by test_processes.py, in one process and in two. It saves what each run computed."""

import sys
from pathlib import Path

import torch
from transformers import TrainerCallback

from hf_nat import NATTrainer, NATTrainingArguments
from hf_nat.data.encoded import EncodedPairs
from hf_nat.data.synthetic import synthetic_pairs
from hf_nat.data.tokenizer import train_tokenizer
from hf_nat.training.source_objectives import add_reconstructor
from hf_nat.workflows.new_model import new_model

# The kind of model, its config, and the trainer's settings.
RUNS = {
    "marian": ("marian", {}, {}),
    "secoco": ("secoco", {}, {}),
    "secoco with nothing to insert": ("secoco", {}, {"noise": "none"}),
    "reconstruction": ("marian", {}, {"noise": "mixed"}),
    "masked": ("cmlm", {}, {}),
    "one pass": ("cmlm", {}, {"objective": "one_pass_cross_entropy"}),
    "ngram-OaXE with heads": ("cmlm", {"edit_heads": True}, {"objective": "ngram_oaxe", "margin": 0.001}),
}


class Gradients(TrainerCallback):
    def on_pre_optimizer_step(self, *args, model, **kwargs):
        self.values = {name: p.grad.clone() for name, p in model.named_parameters() if p.requires_grad}


def compute(folder, processes):
    pairs = [(source, " ".join(target.split()[: 2 + i % 9])) for i, (source, target) in enumerate(synthetic_pairs(40))]
    tokenizer = train_tokenizer([text for pair in pairs for text in pair], 1000)

    def trainer_for(name, size, **changes):
        kind, config, settings = RUNS[name]
        torch.manual_seed(0)
        model = new_model(kind, "tiny", tokenizer, dropout=0.0, **config)
        if name == "reconstruction":
            add_reconstructor(model)
        settings = (
            {"max_tokens": 1, "save_strategy": "no", "calibrate": False, "disable_tqdm": True} | settings | changes
        )
        args = NATTrainingArguments(folder / "run", use_cpu=True, bf16=False, **settings)
        assert args.world_size == processes
        examples = EncodedPairs(pairs[:size], tokenizer, 256)
        return NATTrainer(model, args, None, examples, examples, tokenizer)

    results = {}
    for name in RUNS:
        trainer = trainer_for(name, 8, max_steps=1, max_grad_norm=0, gradient_accumulation_steps=8 // processes)
        trainer.add_callback(gradients := Gradients())
        trainer.train()
        results[name] = gradients.values | {"token_pairs": getattr(trainer.model, "token_pairs", torch.zeros(1))}

    trainer = trainer_for("masked", 5, per_device_eval_batch_size=2)
    rows = []
    trainer.compute_metrics = lambda found: rows.append(found.label_ids) or {}
    trainer.evaluate()
    rows.append(trainer.predict(trainer.eval_dataset).label_ids)
    results["rows"] = [[tokenizer.decode(ids[ids >= 0], skip_special_tokens=True) for ids in found] for found in rows]
    results["targets"] = [target for _, target in pairs[:5]]

    if processes > 1:  # an odd number of batches, and a resume in the middle of the second epoch
        settings = {"max_tokens": 112, "num_train_epochs": 3, "save_strategy": "steps", "save_steps": 4}
        for name, checkpoint in (("unbroken", None), ("resumed", str(folder / "run" / "checkpoint-4"))):
            trainer = trainer_for("secoco", 40, **settings)
            trainer.train(checkpoint)
            results[name] = trainer.model.state_dict()
        results["updates"] = trainer.state.global_step
    return trainer.args.process_index, results


if __name__ == "__main__":
    rank, found = compute(Path(sys.argv[1]), 2)
    if not rank:
        torch.save(found, Path(sys.argv[1], "results.pt"))
