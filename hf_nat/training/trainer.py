"""`NATTrainer`."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from transformers import DataCollatorForSeq2Seq, EvalPrediction, ProgressCallback, SchedulerType, Seq2SeqTrainer
from transformers.models.marian.modeling_marian import MarianSinusoidalPositionalEmbedding

from ..data.batching import TokenBudgetSampler, pair_lengths
from ..errors import InputError
from ..evaluation import bleu
from ..losses.ngram_oaxe import IGNORE
from .arguments import NATTrainingArguments
from .muon import MuonAdamW
from .objectives import Batch, choose_objective
from .progress import ProgressBar

_MODEL_INPUTS = ("input_ids", "attention_mask", "labels")


class NATTrainer(Seq2SeqTrainer):
    """Trains a CMLM or a Marian model on examples with `input_ids` and `labels`.

    Given a tokenizer as `processing_class`, it pads batches and reports validation BLEU by itself.
    """

    def __init__(self, model: Any = None, args: NATTrainingArguments | None = None, *rest: Any, **kwargs: Any) -> None:
        args = args or NATTrainingArguments()
        if not isinstance(args, NATTrainingArguments):
            raise TypeError(f"NATTrainer needs NATTrainingArguments, got {type(args).__name__}")
        super().__init__(model, args, *rest, **kwargs)
        if self.args.n_gpu > 1:
            raise InputError("To train on several GPUs use `accelerate launch`, or pick one with CUDA_VISIBLE_DEVICES")
        choose_objective(self.model, args)  # refuse a mismatch now
        # Both tell Trainer that `compute_loss` has already divided; which one it reads depends on its version.
        self.loss_is_scaled_for_ga = self.model_accepts_loss_kwargs = True
        for module in self.model.modules():
            if isinstance(module, MarianSinusoidalPositionalEmbedding):
                module.requires_grad_(False)  # loading unfreezes them, but saving leaves them out
        self._loss_parts: dict[str, Tensor] = {}
        self._updates_in_parts = 0

        if (tokenizer := self.processing_class) is not None:
            if not rest and kwargs.get("data_collator") is None:
                self.data_collator = DataCollatorForSeq2Seq(tokenizer)
            if self.compute_metrics is None and args.predict_with_generate:  # type: ignore[has-type]
                self.compute_metrics = self._validation_bleu
            if hasattr(self.model, "learn_token_kinds"):
                self.model.learn_token_kinds(tokenizer)
        if self.pop_callback(ProgressCallback):
            self.add_callback(ProgressBar)

    def get_train_dataloader(self) -> DataLoader:
        if self.train_dataset is None or not hasattr(self.train_dataset, "__len__") or not len(self.train_dataset):
            raise ValueError("NATTrainer needs a train_dataset that has a length and is not empty")
        seed = self.args.seed if self.args.data_seed is None else self.args.data_seed
        loader = DataLoader(
            self.train_dataset,
            batch_sampler=TokenBudgetSampler(pair_lengths(self.train_dataset), self.args.max_tokens, seed),
            collate_fn=self._get_collator_with_removed_columns(self.data_collator, description="Training"),
            num_workers=self.args.dataloader_num_workers,
            pin_memory=self.args.dataloader_pin_memory,
            generator=torch.Generator(),  # or each new epoch would draw from the generator that a resume restores
        )
        return self.accelerator.prepare(loader)

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        if self.optimizer is None and self.args.muon and self.optimizer_cls_and_kwargs is None:  # type: ignore[has-type]
            betas = (self.args.adam_beta1, self.args.adam_beta2)
            self.optimizer = MuonAdamW(
                self.model, self.args.learning_rate, betas, self.args.adam_epsilon, self.args.weight_decay
            )
        return super().create_optimizer(*args, **kwargs)

    def create_scheduler(self, num_training_steps: int, optimizer: torch.optim.Optimizer | None = None) -> Any:
        if self.args.decay_share is not None:
            steady = num_training_steps - self.args.get_warmup_steps(num_training_steps)
            decay = min(steady, round(num_training_steps * self.args.decay_share))
            self.args.lr_scheduler_type = SchedulerType.WARMUP_STABLE_DECAY
            self.args.lr_scheduler_kwargs = {"decay_type": "linear", "num_decay_steps": decay}
        return super().create_scheduler(num_training_steps, optimizer)

    def get_batch_samples(
        self, epoch_iterator: Iterator, num_batches: int, device: torch.device
    ) -> tuple[list[Batch], dict[str, Tensor] | None]:
        """The batches of one update, and the items that each loss runs over in all of them, on all processes."""
        self.model.train()
        objective = choose_objective(self.model, self.args)
        batches = []
        for index, batch in enumerate(islice(epoch_iterator, num_batches)):
            # Masks are drawn before a resumed run gets its random state back, so they have a seed of their own.
            place = [self.args.seed, self.args.process_index, self.state.global_step, index]
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))
                batches.append(objective.prepare(_model_inputs(batch)))
        totals: Counter[str] = Counter()
        for batch in batches:
            totals.update(objective.counts(batch))
        self._updates_in_parts += 1
        return batches, {name: self.accelerator.reduce(torch.as_tensor(n).to(device)) for name, n in totals.items()}

    def compute_loss(
        self,
        model: nn.Module,
        inputs: Batch,
        return_outputs: bool = False,
        num_items_in_batch: dict[str, Tensor] | None = None,
    ) -> Any:
        """This batch's share of its update's loss or, outside the training loop, its own mean loss."""
        objective = choose_objective(self.model, self.args)
        batch = inputs if num_items_in_batch else objective.prepare(_model_inputs(inputs))
        counts = num_items_in_batch or objective.counts(batch)
        # Gradients are averaged over processes, though the counts already cover them all.
        scale = self.accelerator.num_processes if num_items_in_batch else 1
        with self.accelerator.autocast():
            sums = objective.sums(model, batch)
        parts = {name: total * scale / counts[name].clamp(min=1) for name, total in sums.items()}
        loss = torch.stack(list(parts.values())).sum()
        if num_items_in_batch:
            for name, part in parts.items():
                self._loss_parts[name] = self._loss_parts.get(name, 0) + part.detach()
        if return_outputs:
            return loss, model(**batch)
        return loss

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs:
            for name, total in self._loss_parts.items():
                logs[f"{name}_loss"] = self.accelerator.reduce(total, "mean").item() / self._updates_in_parts
            self._loss_parts, self._updates_in_parts = {}, 0
        super().log(logs, *args, **kwargs)

    def _load_from_checkpoint(self, folder: str, *args: Any, **kwargs: Any) -> None:
        super()._load_from_checkpoint(folder, *args, **kwargs)
        if hasattr(self.model.config, "can_refine"):  # learnt with the weights, but stored in the config
            self.model.config.can_refine |= self.model.config.get_config_dict(folder)[0].get("can_refine", False)

    def _maybe_log_save_evaluate(self, *args: Any, **kwargs: Any) -> None:
        due = self.control.should_log or self.control.should_save or self.control.should_training_stop
        if due and not all(parameter.isfinite().all() for parameter in self.model.parameters()):
            raise InputError(
                f"Training diverged: by update {self.state.global_step} the weights are no longer finite. "
                "Earlier checkpoints are kept. Lower the learning rate"
            )
        super()._maybe_log_save_evaluate(*args, **kwargs)

    def prediction_step(
        self, model: nn.Module, inputs: Batch, prediction_loss_only: bool, ignore_keys: Any = None, **gen_kwargs: Any
    ) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        """Unlike the parent's, this reports the objective's loss and leaves the generation config as it was."""
        if not self.args.predict_with_generate:
            return super().prediction_step(model, inputs, prediction_loss_only, ignore_keys)
        inputs = _model_inputs(self._prepare_inputs(inputs))
        labels = inputs.get("labels")
        with torch.no_grad():
            loss = None if labels is None else self.compute_loss(model, inputs)
            if prediction_loss_only:
                return loss, None, None
            settings = {k: v for k, v in (gen_kwargs or getattr(self, "_gen_kwargs", {})).items() if v is not None}
            tokens = self.model.generate(inputs["input_ids"], attention_mask=inputs.get("attention_mask"), **settings)
        return loss, tokens, labels

    def _validation_bleu(self, prediction: EvalPrediction) -> dict[str, float]:
        tokenizer = self.processing_class
        hypotheses, references = (
            tokenizer.batch_decode(np.where(ids == IGNORE, tokenizer.pad_token_id, ids), skip_special_tokens=True)
            for ids in (prediction.predictions, prediction.label_ids)
        )
        return {"bleu": bleu(hypotheses, references, getattr(self.model.config, "target_lang", None)).score}


def _model_inputs(batch: Batch) -> Batch:
    return {name: batch[name] for name in _MODEL_INPUTS if name in batch}
