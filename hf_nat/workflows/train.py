"""From parallel text to a saved model."""

import logging
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from accelerate.utils import broadcast_object_list
from transformers import TrainerCallback, set_seed

from ..data.corpus import Pair, read_pairs, spread
from ..data.encoded import EncodedPairs
from ..data.noise import Noise
from ..data.prepared import PreparedCorpus
from ..data.store import content_hash
from ..errors import InputError
from ..evaluation import Score, bleu, chrf
from ..training import NATTrainer, NATTrainingArguments
from ..training.model_card import write_card
from ..training.source_objectives import add_reconstructor
from ..translation import Translator
from ..translation.checkpoint import Checkpoint
from .new_model import model_to_train
from .recipe import Recipe
from .run_data import SourceAsTarget, distil_for_run, prepare_for_run, set_validation_aside, with_corrections
from .run_folder import RunFolder
from .tuning import VALIDATION_PAIRS, translator_of, tune_decoding

logger = logging.getLogger(__name__)

_MONITORED_PAIRS = 300  # at most, for the BLEU shown during training
_SECONDS_BETWEEN_SAVES = 120
_PATIENCE = 24 * 3600  # seconds that processes wait for the one that prepares the corpus
_PLACES = ("data", "validation", "output_dir", "monolingual", "corrections")  # the fingerprint stands for these
_FOR_THE_CARD = ("license", "data_terms")


def train(recipe: Recipe) -> dict[str, Any]:
    """Train as `recipe` says, save the model, and return the summary that is saved beside it.

    An interrupted run resumes when it is started again with the same recipe and data. In several processes, the first
    prepares the corpus and writes the files.
    """
    began = time.monotonic()
    folder = RunFolder(recipe.output_dir)
    world = NATTrainingArguments(str(folder.work), ddp_timeout=_PATIENCE, report_to="none").distributed_state
    if not world.is_main_process:
        logging.getLogger("hf_nat").setLevel(logging.ERROR)
    folder.check_free()
    start = Checkpoint.find(recipe.init_from) if recipe.init_from else None
    prepared = _prepared_corpus(recipe, start, folder, world)
    tokenizer, validation = prepared.tokenizer, spread(prepared.corpus.validation, VALIDATION_PAIRS)
    recipe = recipe.for_corpus(len(prepared.examples), start.config if start else None)
    model = _starting_point(recipe, start, prepared)
    examples, monitored, validating = _data_sets(recipe, prepared, validation, model.config.max_position_embeddings)
    if not start or start.config.get("max_source_length"):  # a foreign model has seen longer text than ours
        # The longest few sentences are too rare to learn their length from.
        covered = int(np.quantile(examples.lengths[:, 0], 0.999, method="higher"))
        model.config.max_source_length = max(covered, getattr(model.config, "max_source_length", None) or 0)
    logger.info(
        "Training a %s model of %.1fM parameters and %d tokens on %d pairs",
        *(recipe.model, model.num_parameters() / 1e6, len(tokenizer), len(examples)),
    )

    settings = {name: value for name, value in asdict(recipe).items() if name not in _PLACES + _FOR_THE_CARD}
    if world.is_main_process:
        folder.begin(settings | _fingerprints(recipe, prepared) | {"num_processes": world.num_processes})
    summary: dict[str, Any] = {"recipe": settings, "pairs": len(examples), "updates": {}}
    for name, arguments in _stages(recipe, folder, int(validating.lengths[:, 1].max())).items():
        trainer = NATTrainer(
            model,
            arguments,
            train_dataset=examples,
            eval_dataset=monitored,
            final_eval_dataset=validating,
            processing_class=tokenizer,
            callbacks=[_Checkpoints(folder, name)],
        )
        trainer.accelerator.wait_for_everyone()
        if checkpoint := folder.last_checkpoint(name):  # a finished stage only loads its last one
            logger.info("Resuming from %s", checkpoint)
        trainer.train(resume_from_checkpoint=checkpoint)
        summary["updates"][name], summary["weights"] = trainer.state.global_step, trainer.final_weights
        model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)

    if world.is_main_process:
        scores = _save_and_score(recipe, model, tokenizer, validation, folder)
        summary |= {"validation_bleu": round(scores["BLEU"].score, 2), "seconds": round(time.monotonic() - began)}
        summary["num_processes"] = world.num_processes
        data = [*recipe.data, *(recipe.monolingual or []), *(recipe.corrections or [])]
        one_pass_only = () if recipe.model == "cmlm" else ("finetune", "ngram_size", "margin")
        facts = {name: value for name, value in settings.items() if not name.startswith(one_pass_only)} | {
            "pairs": len(examples),
            "updates": sum(summary["updates"].values()),
        }
        write_card(folder.path, model.config, facts, scores, data, recipe.license, recipe.data_terms)
        folder.finish(summary)
        logger.info("Saved the model in %s. Validation BLEU: %.1f", folder.path, scores["BLEU"].score)
    return summary


def _prepared_corpus(recipe: Recipe, start: Checkpoint | None, folder: RunFolder, world: Any) -> PreparedCorpus:
    if recipe.noise not in (None, "none"):
        Noise.load(recipe.noise, recipe.source_lang)  # refuse a bad file before the long work
    for spec in recipe.corrections or []:
        read_pairs(spec, "noisy", "clean")
    if recipe.teacher:
        if world.is_main_process:
            set_validation_aside(recipe, folder.work)
        world.wait_for_everyone()
        recipe = distil_for_run(recipe, folder.work, str(world.device) if world.device.type != "cpu" else "cpu")
        world.wait_for_everyone()
    path = prepare_for_run(recipe, start, folder.work) if world.is_main_process else None
    return PreparedCorpus.open(broadcast_object_list([path])[0])


def _starting_point(recipe: Recipe, start: Checkpoint | None, prepared: PreparedCorpus) -> Any:
    set_seed(recipe.seed)
    kind = {"cmlm": "cmlm", "secoco": "secoco"}.get(recipe.model or "", "marian")
    model = model_to_train(
        kind,
        start.folder if start else None,
        recipe.size,
        prepared.tokenizer,
        prepared.corpus,
        recipe.edit_heads,
        dropout=recipe.dropout,
    )
    if recipe.model == "reconstruction":
        add_reconstructor(model)
    if recipe.model == "repair":
        model.config.target_lang = recipe.source_lang
    return model


def _data_sets(recipe: Recipe, prepared: PreparedCorpus, validation: list[Pair], longest: int) -> list[Any]:
    """The examples to train on, to watch, and to make the last choices on."""
    if prepared.max_length > longest and prepared.examples.lengths.max() > longest:
        raise InputError(
            f"{prepared.folder} has pairs of over {longest} tokens. Prepare it with --max-length {longest}"
        )
    parts = (spread(validation, _MONITORED_PAIRS), validation)
    sets: list[Any] = [prepared.examples, *(EncodedPairs(pairs, prepared.tokenizer, longest) for pairs in parts)]
    if not all(map(len, sets)):
        raise InputError(f"Every validation pair has a side of over {longest} tokens. Put one sentence on each line")
    if recipe.corrections:
        sets[0] = with_corrections(sets[0], recipe.corrections, prepared.tokenizer, longest, validation)
    return list(map(SourceAsTarget, sets)) if recipe.model == "repair" else sets


def _fingerprints(recipe: Recipe, prepared: PreparedCorpus) -> dict[str, Any]:
    corrections = [content_hash(read_pairs(spec, "noisy", "clean")) for spec in recipe.corrections or []]
    noise_file = Path(recipe.noise or "")
    noise = {"noise": noise_file.read_text("utf-8")} if noise_file.is_file() else {}
    return {"data": prepared.fingerprint, "corrections": corrections} | noise


def _stages(recipe: Recipe, folder: RunFolder, longest_target: int) -> dict[str, NATTrainingArguments]:
    """A stage warms up, holds its learning rate, and lets it fall to zero over the last 60% or, fine-tuning, 90%."""
    warmup = 0.04 if recipe.warmup_steps is None else recipe.warmup_steps
    plans = {
        "pretrain": ("cross_entropy", recipe.epochs, recipe.steps, recipe.learning_rate, warmup),
        "finetune": (
            recipe.finetune_objective,
            recipe.finetune_epochs,
            recipe.finetune_steps,
            recipe.finetune_learning_rate,
            0.05,
        ),
    }
    names = [name for name, plan in plans.items() if plan[1] or plan[2]]
    return {
        name: NATTrainingArguments(
            output_dir=str(folder.work / name),
            objective=objective,
            ngram_size=recipe.ngram_size,
            margin=recipe.margin,
            noise=recipe.noise,
            clean_share=recipe.clean_share,
            calibrate=name == names[-1],
            max_tokens=recipe.max_tokens or 0,
            gradient_accumulation_steps=recipe.gradient_accumulation_steps,
            num_train_epochs=epochs,
            max_steps=steps or -1,
            muon=recipe.optimizer == "muon",
            learning_rate=learning_rate or 0,
            warmup_steps=warmup,
            lr_scheduler_type=recipe.schedule,
            decay_share=None if recipe.schedule != "linear" else 0.9 if index or recipe.init_from else 0.6,
            eval_strategy="steps",
            eval_steps=0.125 if name == names[-1] and recipe.keep_best else 0.25,
            keep_best=recipe.keep_best if name == names[-1] else 0,
            generation_num_beams=1,
            generation_max_length=longest_target + 2,
            logging_steps=20,
            save_strategy="no",
            seed=recipe.seed + index,
            ddp_timeout=_PATIENCE,
            report_to="none",
        )
        for index, (name, (objective, epochs, steps, learning_rate, warmup)) in enumerate(plans.items())
        if name in names
    }


def _save_and_score(
    recipe: Recipe, model: Any, tokenizer: Any, validation: list[Pair], folder: RunFolder
) -> dict[str, Score]:
    if recipe.model == "reconstruction":
        del model.reconstructor
    if recipe.model == "cmlm":
        logger.info("Tuning the decoding settings on %d validation pairs", len(validation))
        tune_decoding(model, tokenizer, validation)
    model.save_pretrained(folder.path)
    tokenizer.save_pretrained(folder.path)
    # Beam search is several times as fast on the runtime that users get.
    fast = recipe.model != "cmlm" and model.device.type == "cpu"
    translator = Translator.from_pretrained(folder.path) if fast else translator_of(model, tokenizer)
    sources, references = zip(*validation, strict=True)
    output, references = translator.translate(sources), sources if recipe.model == "repair" else references
    return {"BLEU": bleu(output, references, model.config.target_lang), "chrF": chrf(output, references)}


class _Checkpoints(TrainerCallback):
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
