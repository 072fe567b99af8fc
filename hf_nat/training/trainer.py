"""`NATTrainer`."""

from collections import ChainMap, Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import broadcast_object_list
from torch import Tensor, nn
from torch.utils.data import DataLoader
from transformers import DataCollatorForSeq2Seq, ProgressCallback, SchedulerType, Seq2SeqTrainer, TrainerCallback
from transformers.models.marian.modeling_marian import MarianSinusoidalPositionalEmbedding

from ..data.batching import TokenBudgetSampler, pair_lengths
from ..data.copying import WordCopier
from ..data.noise import Noise
from ..data.noisy_pairs import EDIT_COLUMNS, EditCollator, NoisyPairs
from ..errors import InputError
from ..evaluation import bleu, translation_metrics
from ..models.edit_heads import SelfCorrecting
from .arguments import NATTrainingArguments
from .averaging import BestCheckpoints, trained_weights
from .calibration import calibrate_on_examples
from .cpu_kernels import cpu_kernels_for
from .model_card import trainer_settings, write_card
from .muon import MuonAdamW
from .objective import Batch
from .objectives import choose_objectives, run_to_output_layer
from .padding import tight_parts
from .progress import ProgressBar

_MODEL_INPUTS = ("input_ids", "attention_mask", "labels", *EDIT_COLUMNS)


class NATTrainer(Seq2SeqTrainer):
    """Trains a CMLM, a Secoco or a Marian model on examples with `input_ids` and `labels`.

    Given a tokenizer as `processing_class`, it pads batches and reports validation BLEU by itself.
    `final_eval_dataset` is for the choices made once, at the end, if `eval_dataset` is a small part of it.
    """

    def __init__(
        self,
        model: Any = None,
        args: NATTrainingArguments | None = None,
        *rest: Any,
        final_eval_dataset: Any = None,
        **kwargs: Any,
    ) -> None:
        args = args or NATTrainingArguments()
        if not isinstance(args, NATTrainingArguments):
            raise TypeError(f"NATTrainer needs NATTrainingArguments, got {type(args).__name__}")
        caches = getattr(getattr(model, "config", None), "use_cache", None)
        super().__init__(model, args, *rest, **kwargs)
        if caches is not None:
            self.model.config.use_cache = caches  # Trainer turns it off, and that would be saved
        if self.args.n_gpu > 1:
            raise InputError("To train on several GPUs use `accelerate launch`, or pick one with CUDA_VISIBLE_DEVICES")
        choose_objectives(self.model, args)  # refuse a mismatch now
        # Both tell Trainer that `compute_loss` has already divided; which one it reads depends on its version.
        self.loss_is_scaled_for_ga = self.model_accepts_loss_kwargs = True
        for module in self.model.modules():
            if isinstance(module, MarianSinusoidalPositionalEmbedding):
                module.requires_grad_(False)  # loading unfreezes them, but saving leaves them out
        self._loss_parts: dict[str, Tensor] = {}
        self._updates_in_parts = 0
        self.final_eval_dataset = self.eval_dataset if final_eval_dataset is None else final_eval_dataset
        self.final_weights = "last"  # or "best" or "average"
        self._best = BestCheckpoints(args.output_dir)
        if args.keep_best:
            self.add_callback(self._best)

        config, heads = self.model.config, hasattr(self.model, "edit_heads")
        profile = args.noise or ("mixed" if heads else "none")
        self._noise = None if profile == "none" else Noise.load(profile, getattr(config, "source_lang", None) or "en")
        if (heads or self._noise or args.copy_share) and self.processing_class is None:
            raise ValueError("To train with noise, copy_share or edit heads, pass the tokenizer as processing_class")
        if (tokenizer := self.processing_class) is not None:
            if (rest[0] if rest else kwargs.get("data_collator")) is None:
                self.data_collator = DataCollatorForSeq2Seq(tokenizer)
            if self.compute_metrics is None and args.predict_with_generate:  # type: ignore[has-type]
                self.compute_metrics = translation_metrics(tokenizer, getattr(config, "target_lang", None))
            if hasattr(self.model, "learn_token_kinds"):
                self.model.learn_token_kinds(tokenizer)
        if self.pop_callback(ProgressCallback):
            self.add_callback(ProgressBar)

    def train(self, *args: Any, **kwargs: Any) -> Any:
        """After the updates, this settles on the best weights and calibrates the edit heads."""
        result = super().train(*args, **kwargs)
        self._share_token_pairs()
        if self.args.keep_best:
            self._settle_on_best_weights()
        if self.args.calibrate and isinstance(self.model, SelfCorrecting) and hasattr(self.model, "edit_heads"):
            calibrate_on_examples(
                self.model, self.processing_class, self._noise, self.train_dataset, self.final_eval_dataset
            )
        return result

    def get_train_dataloader(self) -> DataLoader:
        if self.train_dataset is None or not hasattr(self.train_dataset, "__len__") or not len(self.train_dataset):
            raise ValueError("NATTrainer needs a train_dataset that has a length and is not empty")
        args, examples = self.args, self.train_dataset
        seed = args.seed if args.data_seed is None else args.data_seed
        collator = self._get_collator_with_removed_columns(self.data_collator, description="Training")
        if noisy := bool(self._noise or args.copy_share) or hasattr(self.model, "edit_heads"):
            limit, heads = self.model.config.max_position_embeddings, hasattr(self.model, "edit_heads")
            tokenizer = self.processing_class
            copier = WordCopier(examples, tokenizer, args.copy_share, limit) if args.copy_share else None
            examples = NoisyPairs(examples, tokenizer, self._noise, args.clean_share, seed, limit, heads, copier)
            collator = EditCollator(collator, EDIT_COLUMNS)
        sampler = TokenBudgetSampler(pair_lengths(self.train_dataset), args.max_tokens, seed, args.world_size, noisy)
        self.pop_callback(_SetEpoch)
        self.add_callback(_SetEpoch(sampler))
        loader = DataLoader(
            examples,
            batch_sampler=sampler,
            collate_fn=collator,
            num_workers=args.dataloader_num_workers,
            pin_memory=args.dataloader_pin_memory,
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
    ) -> tuple[list[dict[str, Any]], dict[str, Tensor] | None]:
        """The batches of one update, and the items that each loss runs over in all of them, on all processes."""
        if 0 < self.state.max_steps <= self.state.global_step:  # resumed at its end, Trainer would make one more
            self.control.should_training_stop = True
            return [], None
        self.model.train()
        batches = []
        for index, batch in enumerate(islice(epoch_iterator, num_batches)):
            # Masks are drawn before a resumed run gets its random state back, so they have a seed of their own.
            place = [self.args.seed, self.state.global_step, index * self.args.world_size + self.args.process_index]
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))
                parts = tight_parts(_model_inputs(batch)) if self.args.use_cpu else [batch]
                batches.append({"input_ids": batch["input_ids"], "parts": list(map(self._prepare_batch, parts))})
        totals: Counter[str] = Counter()
        for part in (part for batch in batches for part in batch["parts"]):
            totals.update(self._counts(part))
        self._updates_in_parts += 1
        return batches, {name: self.accelerator.reduce(torch.as_tensor(n).to(device)) for name, n in totals.items()}

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: dict[str, Tensor] | None = None,
    ) -> Any:
        """This batch's share of its update's loss or, outside the training loop, its own mean loss."""
        batches = inputs["parts"] if num_items_in_batch else [self._prepare_batch(inputs)]
        counts = num_items_in_batch or self._counts(batches[0])
        # Gradients are averaged over processes, though the counts already cover them all.
        scale = self.accelerator.num_processes if num_items_in_batch else 1
        sums: dict[str, Tensor] = {}
        for batch in batches:
            with self.accelerator.autocast():
                with cpu_kernels_for(self.model, self.args):
                    states = run_to_output_layer(self.model, model, batch)
                for objective in choose_objectives(self.model, self.args):
                    sums |= {name: sums.get(name, 0) + total for name, total in objective.sums(batch, *states).items()}
        parts = {name: total * scale / counts[name].clamp(min=1) for name, total in sums.items()}
        loss = torch.stack(list(parts.values())).sum()
        if num_items_in_batch:
            for name, part in parts.items():
                self._loss_parts[name] = self._loss_parts.get(name, 0) + part.detach()
        if return_outputs:
            return loss, model(**{name: value for name, value in batch.items() if name != "clean_input_ids"})
        return loss

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs:
            for name, total in self._loss_parts.items():
                logs[f"{name}_loss"] = self.accelerator.reduce(total, "mean").item() / self._updates_in_parts
            self._loss_parts, self._updates_in_parts = {}, 0
        super().log(logs, *args, **kwargs)

    def _load_from_checkpoint(self, folder: str, *args: Any, **kwargs: Any) -> None:
        super()._load_from_checkpoint(folder, *args, **kwargs)
        config = self.model.config
        for name in ("can_refine", "writes_blanks"):  # learnt with the weights, but stored in the config
            if hasattr(config, name) and config.get_config_dict(folder)[0].get(name):
                setattr(config, name, True)

    def _maybe_log_save_evaluate(self, *args: Any, **kwargs: Any) -> None:
        due = self.control.should_log or self.control.should_save or self.control.should_training_stop
        due = due or self.control.should_evaluate
        losses = (self.accelerator.reduce(part) for part in self._loss_parts.values())
        if due and not all(tensor.isfinite().all() for tensor in (*losses, *self.model.parameters())):
            raise InputError(
                f"Training diverged: by update {self.state.global_step} the loss or the weights are not finite. "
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
            tokens = self.model.generate(
                input_ids=inputs["input_ids"], attention_mask=inputs.get("attention_mask"), **settings
            )
        return loss, tokens, labels

    def evaluation_loop(self, *args: Any, **kwargs: Any) -> Any:
        self._share_token_pairs()
        self.gather_function = self.accelerator.gather_for_metrics  # the parent's keeps the last batch's fillers
        return super().evaluation_loop(*args, **kwargs)

    def _save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        self._share_token_pairs()
        super()._save_checkpoint(*args, **kwargs)
        self.accelerator.wait_for_everyone()  # a checkpoint is whole only with every process's random state

    def create_model_card(
        self, license: str | None = None, dataset: Any = None, data_terms: str | None = None, **kwargs: Any
    ) -> None:
        if self.is_world_process_zero():
            config, data = self.model.config, [dataset] if isinstance(dataset, str) else dataset or []
            blank = bleu([""], [""], getattr(config, "target_lang", None))  # for its signature
            found = [logs["eval_bleu"] for logs in self.state.log_history if "eval_bleu" in logs]
            scores = {"BLEU": blank._replace(score=found[-1])} if found else {}
            write_card(
                Path(self.args.output_dir), config, trainer_settings(self.args), scores, data, license, data_terms
            )

    def _share_token_pairs(self) -> None:
        """Each process has noted the pairs of its own batches."""
        if self.args.world_size > 1 and hasattr(self.model, "token_pairs"):
            torch.distributed.all_reduce(self.model.token_pairs, torch.distributed.ReduceOp.MAX)

    def _settle_on_best_weights(self) -> None:
        """End on the average of the kept checkpoints, unless the best of them or the last weights score higher."""
        kept = self._best.candidates() if self.args.process_index == 0 else None
        candidates = broadcast_object_list([kept])[0] | {"last": trained_weights(self.model)}

        def score(name: str) -> float:
            self.model.load_state_dict(candidates[name], strict=False)
            return self.predict(self.final_eval_dataset, metric_key_prefix=name).metrics[f"{name}_bleu"]

        scores = {name: score(name) for name in candidates}
        self.final_weights = max(scores, key=scores.__getitem__)
        self.model.load_state_dict(candidates[self.final_weights], strict=False)
        self.log({f"{name}_bleu": value for name, value in scores.items()} | {"eval_bleu": max(scores.values())})

    def _prepare_batch(self, batch: Batch) -> Batch:
        batch = _model_inputs(batch)
        with self.accelerator.autocast():
            for objective in choose_objectives(self.model, self.args):
                batch = objective.prepare(batch)
        return batch

    def _counts(self, batch: Batch) -> dict[str, Tensor]:
        return dict(ChainMap(*(objective.counts(batch) for objective in choose_objectives(self.model, self.args))))


class _SetEpoch(TrainerCallback):
    """In several processes, a resumed Trainer does not always reach the sampler through its wrappers."""

    def __init__(self, sampler: TokenBudgetSampler) -> None:
        self._sampler = sampler

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._sampler.set_epoch(int(state.epoch or 0))


def _model_inputs(batch: Batch) -> Batch:
    return {name: batch[name] for name in _MODEL_INPUTS if name in batch}
