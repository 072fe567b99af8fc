"""Time training beside the stock `Seq2SeqTrainer`, each in its own process, and print the tables in docs/speed.md.

All systems have the same size, precision and mean number of real target tokens in an update, and take turns.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch
from engines import peak_memory
from transformers import (
    DataCollatorForSeq2Seq,
    PrinterCallback,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    TrainerCallback,
)

from hf_nat import NATTrainer, NATTrainingArguments
from hf_nat.data.batching import TokenBudgetSampler
from hf_nat.data.corpus import read_pairs
from hf_nat.data.encoded import EncodedPairs
from hf_nat.data.tokenizer import load_tokenizer
from hf_nat.losses.projection import Projection
from hf_nat.workflows.new_model import new_model

WARM_UP = 2
# The kind of model, whether the trainer is ours, and its settings.
SYSTEMS: dict[str, tuple[str, bool, dict[str, Any]]] = {
    "Seq2SeqTrainer, Marian": ("marian", False, {}),
    "Seq2SeqTrainer, Marian, grouped by length": ("marian", False, {"train_sampling_strategy": "group_by_length"}),
    "NATTrainer, Marian": ("marian", True, {}),
    "NATTrainer, Secoco with noise": ("secoco", True, {}),
    "NATTrainer, one-pass cross-entropy": ("cmlm", True, {"objective": "one_pass_cross_entropy"}),
    "NATTrainer, ngram-OaXE": ("cmlm", True, {"objective": "ngram_oaxe"}),
    "NATTrainer, CTC as `hf-nat train` runs it": ("cmlm", True, {"objective": "ctc", "vocabulary_sample": 1000}),
}


class Clock(TrainerCallback):
    """Counts the target tokens that are collated, and the time from the end of the warm-up."""

    def __init__(self, collator: Any) -> None:
        self.collator, self.tokens, self.ends = collator, list[int](), list[float]()

    def collate(self, examples: list[Any]) -> Any:
        self.tokens.append(sum(len(example["labels"]) for example in examples))
        return self.collator(examples)

    def on_step_end(self, *args: Any, **kwargs: Any) -> None:
        if torch.accelerator.is_available():
            torch.accelerator.synchronize()
        self.ends.append(time.perf_counter())


def speed(options: argparse.Namespace, name: str) -> float:
    kind, ours, settings = SYSTEMS[name]
    tokenizer, pairs = load_tokenizer(options.tokenizer), read_pairs(options.data, "en", "de")[:].values()
    examples, clock = (
        EncodedPairs(list(zip(*pairs, strict=True)), tokenizer, 128),
        Clock(DataCollatorForSeq2Seq(tokenizer)),
    )
    model = new_model(kind, options.size, tokenizer, **{"upsampling": 2} if settings.get("objective") == "ctc" else {})
    with tempfile.TemporaryDirectory() as folder:
        shared = {"max_steps": WARM_UP + options.updates, "save_strategy": "no", "disable_tqdm": True, **settings}
        args: Any = NATTrainingArguments(folder, max_tokens=options.max_tokens, calibrate=False, glancing=0, **shared)
        if not ours:
            size = round(len(examples) / len(TokenBudgetSampler(examples.lengths, options.max_tokens, 0)))
            same = {name: getattr(args, name) for name in ("bf16", "use_cpu")}
            args = Seq2SeqTrainingArguments(folder, per_device_train_batch_size=size, **same, **shared)
        trainer = (NATTrainer if ours else Seq2SeqTrainer)(
            model, args, clock.collate, examples, processing_class=tokenizer, callbacks=[clock]
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return sum(clock.tokens[WARM_UP : len(clock.ends)]) / (clock.ends[-1] - clock.ends[WARM_UP - 1])


def output_layer_memory(fused: bool) -> float:
    """The MB that the loss of 4,096 tokens and its gradient take, at width 512 with a vocabulary of 32,000."""
    hidden, weight = (torch.randn(rows, 512, requires_grad=True) for rows in (4096, 32_000))
    labels, before = torch.randint(32_000, (4096,)), peak_memory()
    if fused:
        Projection(weight, torch.zeros(32_000)).cross_entropy(hidden, labels, 0.1).backward()
    else:
        torch.nn.functional.cross_entropy(hidden @ weight.T, labels).backward()
    return peak_memory() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="an English-German corpus")
    parser.add_argument("--tokenizer", default="model_cards/cmlm-multi30k-en-de")
    parser.add_argument("--size", default="small")
    parser.add_argument("--max-tokens", type=int, default=2400)
    parser.add_argument("--updates", type=int, default=8)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", "hf_nat.training.trainer", "hf_nat.workflows.new_model"])
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        rounds = [
            {name: pool.submit(speed, options, name).result() for name in SYSTEMS} for _ in range(options.repeats)
        ]
        plain, fused = (pool.submit(output_layer_memory, fused).result() for fused in (False, True))
    print("| trainer | target tokens a second | against the first |\n|---|--:|--:|")
    rates = {name: sorted(found[name] for found in rounds) for name in SYSTEMS}
    for name, spread in rates.items():
        median, stock = (statistics.median(values) for values in (spread, next(iter(rates.values()))))
        print(f"| {name} | {median:,.0f} ({spread[0]:,.0f}–{spread[-1]:,.0f}) | {median / stock:.2f}x |")
    print(f"\nThe output layer's peak: {plain:,.0f} MB plain, and {fused:,.0f} MB in chunks.")


if __name__ == "__main__":
    main()
