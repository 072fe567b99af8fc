"""The stages of a training run, and saving them so that they can be resumed."""

import time
from typing import Any

from accelerate.utils import broadcast_object_list
from transformers import TrainerCallback

from ..training import NATTrainingArguments
from .recipe import OWN_TEACHER, Recipe
from .run_folder import RunFolder

PATIENCE = 24 * 3600  # seconds that processes wait for the one that prepares the corpus
_SECONDS_BETWEEN_SAVES = 120
_PASSED_ON = (
    *("ngram_size", "margin", "glancing", "vocabulary_sample", "noise", "clean_share", "copy_share", "max_tokens"),
    "gradient_accumulation_steps",
)


def stages(recipe: Recipe, folder: RunFolder, longest_target: int) -> dict[str, NATTrainingArguments]:
    """A stage warms up, holds its learning rate, and lets it fall to zero over the last 60% or, fine-tuning, 90%."""
    warmup = 0.04 if recipe.warmup_steps is None else recipe.warmup_steps
    plans = {
        "pretrain": (recipe.objective, recipe.epochs, recipe.steps, recipe.learning_rate, warmup),
        "finetune": (
            recipe.finetune_objective,
            recipe.finetune_epochs,
            recipe.finetune_steps,
            recipe.finetune_learning_rate,
            0.05,
        ),
    }
    from_a_model = recipe.init_from or recipe.teacher == OWN_TEACHER
    names = [name for name, plan in plans.items() if plan[1] or plan[2]]
    return {
        name: NATTrainingArguments(
            output_dir=str(folder.work / name),
            objective=objective or "",
            **{setting: value for setting in _PASSED_ON if (value := getattr(recipe, setting)) is not None},
            calibrate=name == names[-1],
            num_train_epochs=epochs,
            max_steps=steps or -1,
            muon=recipe.optimizer == "muon",
            learning_rate=learning_rate or 0,
            warmup_steps=warmup,
            lr_scheduler_type=recipe.schedule,
            decay_share=None if recipe.schedule != "linear" else 0.9 if index or from_a_model else 0.6,
            eval_strategy="steps",
            eval_steps=0.125 if name == names[-1] and recipe.keep_best else 0.25,
            keep_best=recipe.keep_best if name == names[-1] else 0,
            generation_num_beams=1,
            generation_max_length=longest_target + 2,
            logging_steps=20,
            save_strategy="no",
            seed=recipe.seed + index,
            ddp_timeout=PATIENCE,
            report_to="none",
        )
        for index, (name, (objective, epochs, steps, learning_rate, warmup)) in enumerate(plans.items())
        if name in names
    }


class Checkpoints(TrainerCallback):
    """Saves every two minutes and at the end of the stage."""

    def __init__(self, folder: RunFolder, stage: str) -> None:
        self._folder, self._stage = folder, stage
        self._saved_at = time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        due = time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES
        if args.world_size > 1:  # all processes must agree, and their clocks would not
            due = state.global_step % 10 == 0 and broadcast_object_list([due])[0]
        control.should_save = due or state.global_step >= state.max_steps

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._saved_at = time.monotonic()
        if state.is_world_process_zero:
            self._folder.mark_resumable(self._stage, state.global_step)
