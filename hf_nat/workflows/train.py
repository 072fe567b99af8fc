"""From parallel text to a saved model."""

import hashlib
import logging
import time
from dataclasses import asdict
from typing import Any

import numpy as np
from transformers import TrainerCallback

from ..data.corpus import Corpus, Pair, read_corpus, spread
from ..data.encoded import EncodedPairs
from ..errors import InputError
from ..training import NATTrainer, NATTrainingArguments
from .new_model import starting_point
from .recipe import Recipe
from .run_folder import RunFolder
from .tuning import tune_decoding, validation_bleu

logger = logging.getLogger(__name__)

_VALIDATION_PAIRS = 2000  # at most, for tuning
_MONITORED_PAIRS = 300  # at most, for the BLEU shown during training
_SECONDS_BETWEEN_SAVES = 120


def train(recipe: Recipe) -> dict[str, Any]:
    """Train as `recipe` says, save the model, and return the summary that is saved beside it.

    An interrupted run resumes when it is started again with the same recipe and data.
    """
    start = time.monotonic()
    folder = RunFolder(recipe.output_dir)
    folder.check_free()
    corpus = read_corpus(recipe.data, recipe.source_lang, recipe.target_lang)
    recipe = recipe.for_corpus(len(corpus.train))
    settings = {name: value for name, value in asdict(recipe).items() if name not in ("data", "output_dir")}

    model, tokenizer = starting_point(recipe, corpus)
    examples = _encode(corpus.train, tokenizer, model, recipe.data)
    monitored = _encode(spread(corpus.validation, _MONITORED_PAIRS), tokenizer, model, f"{recipe.data} (validation)")
    # The longest few sentences are too rare to learn their length from.
    covered = int(np.quantile(examples.lengths[:, 0], 0.999, method="higher"))
    model.config.max_source_length = max(covered, getattr(model.config, "max_source_length", None) or 0)
    logger.info(
        "Training a %s model of %.1fM parameters and %d tokens on %d pairs",
        *(recipe.model, model.num_parameters() / 1e6, len(tokenizer), len(examples)),
    )

    stages = _stages(recipe, folder)
    is_writer = all(arguments.process_index == 0 for arguments in stages.values())
    if is_writer:
        folder.begin(settings | {"data": _fingerprint(corpus, tokenizer)})
    updates = {}
    for name, arguments in stages.items():
        trainer = NATTrainer(
            model,
            arguments,
            train_dataset=examples,
            eval_dataset=monitored,
            processing_class=tokenizer,
            callbacks=[_Checkpoints(folder, name)],
        )
        trainer.accelerator.wait_for_everyone()
        updates[name] = _run_stage(trainer, folder.last_checkpoint(name))
        model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)

    summary = {"recipe": settings, "pairs": len(examples), "updates": updates}
    if is_writer:
        validation = spread(corpus.validation, _VALIDATION_PAIRS)
        if recipe.model == "cmlm":
            logger.info("Tuning the decoding settings on %d validation pairs", len(validation))
            score = tune_decoding(model, tokenizer, validation)
        else:
            model.config.use_cache = True  # Trainer turns it off
            score = validation_bleu(model, tokenizer, validation)
        summary |= {"validation_bleu": round(score, 2), "seconds": round(time.monotonic() - start)}
        folder.finish(model, tokenizer, summary)
        logger.info("Saved the model in %s. Validation BLEU: %.1f", folder.path, score)
    return summary


def _stages(recipe: Recipe, folder: RunFolder) -> dict[str, NATTrainingArguments]:
    """Each stage warms up, holds its learning rate, and lets it fall to zero over the last 60% or, fine-tuning, 90%."""
    plans = {
        "pretrain": ("cross_entropy", recipe.epochs, recipe.learning_rate, 0.04, 0.6),
        "finetune": (recipe.finetune_objective, recipe.finetune_epochs, recipe.finetune_learning_rate, 0.05, 0.9),
    }
    return {
        name: NATTrainingArguments(
            output_dir=str(folder.work / name),
            objective=objective,
            ngram_size=recipe.ngram_size,
            margin=recipe.margin,
            max_tokens=recipe.max_tokens or 0,
            gradient_accumulation_steps=recipe.gradient_accumulation_steps,
            num_train_epochs=epochs,
            learning_rate=learning_rate or 0,
            warmup_steps=warmup,
            decay_share=decay,
            eval_strategy="steps",
            eval_steps=0.25 if name == "pretrain" else 0.5,
            generation_num_beams=1,
            logging_steps=20,
            save_strategy="no",
            seed=recipe.seed + index,
            report_to="none",
        )
        for index, (name, (objective, epochs, learning_rate, warmup, decay)) in enumerate(plans.items())
        if epochs
    }


def _run_stage(trainer: NATTrainer, checkpoint: str | None) -> int:
    """Returns the number of updates. A finished stage only loads its last checkpoint."""
    if checkpoint:
        logger.info("Resuming from %s", checkpoint)
    trainer.train(resume_from_checkpoint=checkpoint)
    return trainer.state.global_step


class _Checkpoints(TrainerCallback):
    """Saves every two minutes and at the end of the stage."""

    def __init__(self, folder: RunFolder, stage: str) -> None:
        self._folder, self._stage = folder, stage
        self._saved_at = time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if args.world_size > 1:  # all processes must agree, and their clocks would not
            due = state.global_step % 1000 == 0
        else:
            due = time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES
        control.should_save = due or state.global_step >= state.max_steps

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._saved_at = time.monotonic()
        if state.is_world_process_zero:
            self._folder.mark_resumable(self._stage, state.global_step)


def _encode(pairs: list[Pair], tokenizer: Any, model: Any, name: str) -> EncodedPairs:
    limit = model.config.max_position_embeddings
    examples = EncodedPairs(pairs, tokenizer, limit)
    if not len(examples):
        raise InputError(f"Every pair in {name} has a side of over {limit} tokens. Put one sentence on each line")
    if len(examples) < len(pairs):
        logger.info("%s: skipped %d pairs with a side of over %d tokens", name, len(pairs) - len(examples), limit)
    return examples


def _fingerprint(corpus: Corpus, tokenizer: Any) -> str:
    digest = hashlib.sha256(repr(sorted(tokenizer.get_vocab().items())).encode())
    for source, target in corpus.train:
        digest.update(f"{source}\n{target}\n".encode())
    return digest.hexdigest()
