"""From parallel text to a saved model."""

import logging
import time
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from transformers import set_seed

from ..data.corpus import Pair, read_pairs, spread
from ..data.encoded import EncodedPairs
from ..data.prepared import PreparedCorpus
from ..data.store import content_hash
from ..data.vocabulary import vocabulary_of
from ..errors import InputError
from ..evaluation import Score, bleu, chrf
from ..training import NATTrainer, NATTrainingArguments
from ..training.model_card import write_card
from ..training.source_objectives import add_reconstructor
from ..translation import Translator
from ..translation.checkpoint import Checkpoint
from ..translation.known_words import KnownWords
from ..translation.splitting import Splitter
from .carrying import known_words
from .defaults import with_defaults
from .new_model import model_to_train
from .recipe import Recipe
from .run_data import SourceAsTarget, with_corrections
from .run_folder import RunFolder
from .stages import PATIENCE, Checkpoints, stages
from .sub_runs import gather, unless_distilled
from .tuning import VALIDATION_PAIRS, translator_of, tune_decoding

logger = logging.getLogger(__name__)

_MONITORED_PAIRS = 300  # at most, for the BLEU shown during training
_PLACES = ("data", "validation", "output_dir", "monolingual", "back_translate", "corrections")  # fingerprinted
_FOR_THE_CARD = ("license", "data_terms")


def train(recipe: Recipe) -> dict[str, Any]:
    """Train as `recipe` says, save the model, and return the summary that is saved beside it.

    An interrupted run resumes when it is started again with the same recipe and data. In several processes, the first
    prepares the corpus and writes the files.
    """
    began = time.monotonic()
    folder = RunFolder(recipe.output_dir)
    world = NATTrainingArguments(str(folder.work), ddp_timeout=PATIENCE, report_to="none").distributed_state
    if not world.is_main_process:
        logging.getLogger("hf_nat").setLevel(logging.ERROR)
    folder.check_free()
    recipe = unless_distilled(recipe)
    prepared, start, translated = gather(recipe, folder, world, train)
    tokenizer, validation = prepared.tokenizer, spread(prepared.corpus.validation, VALIDATION_PAIRS)
    growth = float(np.quantile(prepared.examples.lengths[:, 1] / prepared.examples.lengths[:, 0], 0.99))
    recipe = with_defaults(recipe, len(prepared.examples), start.config if start else None, translated, growth)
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
    for name, arguments in stages(recipe, folder, int(validating.lengths[:, 1].max())).items():
        trainer = NATTrainer(
            model,
            arguments,
            train_dataset=examples,
            eval_dataset=monitored,
            final_eval_dataset=validating,
            processing_class=tokenizer,
            callbacks=[Checkpoints(folder, name)],
        )
        trainer.accelerator.wait_for_everyone()
        if checkpoint := folder.last_checkpoint(name):  # a finished stage only loads its last one
            logger.info("Resuming from %s", checkpoint)
        trainer.train(resume_from_checkpoint=checkpoint)
        summary["updates"][name], summary["weights"] = trainer.state.global_step, trainer.final_weights
        model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)

    if world.is_main_process:
        scores = _save_and_score(recipe, model, prepared, validation, folder, start)
        summary |= {"validation_bleu": round(scores["BLEU"].score, 2), "seconds": round(time.monotonic() - began)}
        summary["num_processes"] = world.num_processes
        data = [*recipe.data, *(recipe.monolingual or []), *(recipe.back_translate or []), *(recipe.corrections or [])]
        one_pass_only = () if recipe.model == "cmlm" else ("finetune", "objective")
        facts = {name: value for name, value in settings.items() if not name.startswith(one_pass_only)} | {
            "pairs": len(examples),
            "updates": sum(summary["updates"].values()),
        }
        write_card(folder.path, model.config, facts, scores, data, recipe.license, recipe.data_terms)
        folder.finish(summary)
        logger.info("Saved the model in %s. Validation BLEU: %.1f", folder.path, scores["BLEU"].score)
    return summary


def _starting_point(recipe: Recipe, start: Checkpoint | None, prepared: PreparedCorpus) -> Any:
    set_seed(recipe.seed)
    kind = {"cmlm": "cmlm", "secoco": "secoco"}.get(recipe.model or "", "marian")
    shape = {name: value for name in ("encoder_layers", "decoder_layers") if (value := getattr(recipe, name))}
    shape |= {"upsampling": recipe.upsampling or 0} if kind == "cmlm" else {}
    model = model_to_train(
        kind,
        start.folder if start else None,
        recipe.size,
        prepared.tokenizer,
        prepared.corpus,
        recipe.edit_heads,
        shape,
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


def _save_and_score(
    recipe: Recipe,
    model: Any,
    prepared: PreparedCorpus,
    validation: list[Pair],
    folder: RunFolder,
    start: Checkpoint | None,
) -> dict[str, Score]:
    tokenizer = prepared.tokenizer
    if recipe.model == "reconstruction":
        del model.reconstructor
    if recipe.model == "cmlm":
        logger.info("Tuning the decoding settings on %d validation pairs", len(validation))
        tune_decoding(model, tokenizer, validation, prepared.examples)
    model.save_pretrained(folder.path)
    tokenizer.save_pretrained(folder.path)
    # Beam search is several times as fast on the runtime that users get.
    fast = recipe.model != "cmlm" and model.device.type == "cpu"
    runtime = (Translator.from_pretrained(folder.path) if fast else translator_of(model, tokenizer)).runtime
    sources, references = zip(*validation, strict=True)
    references, language = sources if recipe.model == "repair" else references, model.config.target_lang

    @cache
    def output(known: KnownWords | None) -> list[str]:
        return Translator(runtime, Splitter(vocabulary_of(tokenizer), model.config.to_dict(), known)).translate(sources)

    if known := known_words(recipe, prepared, start, lambda known: bleu(output(known), references, language).score):
        known.save(folder.path)
    return {"BLEU": bleu(output(known), references, language), "chrF": chrf(output(known), references)}
