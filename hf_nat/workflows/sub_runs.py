"""What a training run makes before it trains: a reverse model, a teacher, and their translations.

All processes take part. Each step keeps its result in the run's work folder, and is skipped when the run resumes.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pyarrow as pa
from accelerate.utils import broadcast_object_list
from pyarrow import parquet

from ..data.corpus import read_corpus, read_pairs, read_sources
from ..data.manifest import DISTILLATION
from ..data.noise import Noise
from ..data.prepared import PreparedCorpus
from ..data.spec import Spec
from ..data.splicing import spliced
from ..data.store import SIDES, content_hash
from ..translation.checkpoint import Checkpoint
from .defaults import sentences_to_splice
from .distill import distill, write_split
from .recipe import NO_TEACHER, OWN_TEACHER, Recipe
from .run_data import cleaning_for, prepare_for_run
from .run_folder import TEACHER, RunFolder

logger = logging.getLogger(__name__)

# What the models that a run trains for itself share with it.
_SHARED = (
    *("size", "encoder_layers", "vocab_size", "separate_vocabularies", "copy_share", "optimizer", "max_tokens"),
    *("gradient_accumulation_steps", "keep_best", "seed", "license", "data_terms"),
    *("learning_rate", "schedule", "warmup_steps"),
)
_SPLICED = "spliced.parquet"
_MOST_TO_SPLICE = 50_000  # sentences to take parts from


class Gathered(NamedTuple):
    """`translated` counts the real pairs behind the corpus, if the run trained its own teacher on them."""

    corpus: PreparedCorpus
    start: Checkpoint | None
    translated: int | None


def unless_distilled(recipe: Recipe) -> Recipe:
    """A corpus that is already a teacher's translations gets no teacher by default."""
    languages = recipe.source_lang, recipe.target_lang
    distilled = any((Spec.parse(spec, languages).path / DISTILLATION).is_file() for spec in recipe.data)
    wants_one = recipe.teacher or recipe.monolingual or recipe.spliced
    return replace(recipe, teacher=NO_TEACHER) if distilled and not wants_one else recipe


def gather(recipe: Recipe, folder: RunFolder, world: Any, train: Callable[[Recipe], Any]) -> Gathered:
    """The corpus that a run trains on, and the model that it starts from."""
    start, translated = Checkpoint.find(recipe.init_from) if recipe.init_from else None, None
    _refuse_bad_files(recipe)
    cleaning = cleaning_for(recipe)
    teacher, steps = recipe.chosen_teacher, _Steps(recipe, folder, world, train)
    if teacher != NO_TEACHER or recipe.back_translate:
        pairs, fingerprint = steps.on_first_process(steps.set_aside)
        if teacher == OWN_TEACHER:
            given = {name: getattr(recipe, name) for name in ("data", "validation", "back_translate")}
            given["teacher_epochs"] = recipe.teacher_epochs if recipe.back_translate else None
            teacher = steps.trained(TEACHER, fingerprint, recipe.source_lang, recipe.target_lang, **given)
            start, translated = Checkpoint.find(teacher), pairs
        data = steps.back_translated(fingerprint) if teacher == NO_TEACHER else steps.distilled(teacher)
        recipe = replace(recipe, data=data, validation=str(folder.work / "val"))
    path = steps.on_first_process(lambda: prepare_for_run(recipe, start, folder.work, cleaning))
    return Gathered(PreparedCorpus.open(path), start, translated)


def _refuse_bad_files(recipe: Recipe) -> None:
    """Before the long work."""
    if recipe.noise not in (None, "none"):
        Noise.load(recipe.noise, recipe.source_lang)
    for spec in recipe.corrections or []:
        read_pairs(spec, "noisy", "clean")
    for specs, language in ((recipe.monolingual, recipe.source_lang), (recipe.back_translate, recipe.target_lang)):
        for spec in specs or []:
            read_sources(spec, language)


@dataclass
class _Steps:
    recipe: Recipe
    folder: RunFolder
    world: Any
    train: Callable[[Recipe], Any]

    def on_first_process(self, function: Callable[[], Any]) -> Any:
        self.world.wait_for_everyone()
        return broadcast_object_list([function() if self.world.is_main_process else None])[0]

    def set_aside(self) -> tuple[int, str]:
        """Keep the real validation and test pairs, and return the number of training pairs and their fingerprint."""
        recipe, work = self.recipe, self.folder.work
        languages = recipe.source_lang, recipe.target_lang
        corpus = read_corpus(recipe.data, *languages, validation=recipe.validation, cleaning=cleaning_for(recipe))
        write_split(work / "val", corpus.validation, *languages)
        if corpus.test:
            write_split(work / "test", corpus.test, *languages)
        if recipe.back_translate:  # with named columns, which can be read in either direction
            parquet.write_table(corpus.train.data.table.select(SIDES).rename_columns(languages), work / "real.parquet")
        self._splice(corpus.train)
        texts = [content_hash(read_sources(spec, recipe.target_lang)) for spec in recipe.back_translate or []]
        return len(corpus.train), " ".join([corpus.fingerprint, *texts])

    def _splice(self, pairs: Any) -> None:
        recipe, path = self.recipe, self.folder.work / _SPLICED
        monolingual = sum(len(read_sources(spec, recipe.source_lang)) for spec in recipe.monolingual or [])
        path.unlink(missing_ok=True)
        if count := sentences_to_splice(recipe, len(pairs), monolingual):
            sources = pairs[:: -(-len(pairs) // _MOST_TO_SPLICE)]["source"]
            if made := spliced(sources, count, recipe.seed):
                parquet.write_table(pa.table({recipe.source_lang: made}), path)

    def trained(self, name: str, fingerprint: str, source_lang: str, target_lang: str, **given: Any) -> str:
        """The folder of a Marian model. A short run, with --epochs or --steps, also keeps this one short."""
        recipe, path = self.recipe, self.folder.work / name
        settings = {setting: getattr(recipe, setting) for setting in _SHARED}
        if recipe.teacher_epochs is not None:
            settings["epochs"] = recipe.teacher_epochs
        else:
            settings |= {"epochs": recipe.epochs or None, "steps": recipe.steps}
        identity = settings | {"data": fingerprint, "license": None, "data_terms": None}
        if not self.on_first_process(lambda: self.folder.has_finished(name, identity)):
            logger.info("Training the %s, from %s to %s", name.replace("-", " "), source_lang, target_lang)
            places: dict[str, Any] = {"source_lang": source_lang, "target_lang": target_lang, "output_dir": str(path)}
            self.train(Recipe(model="marian", **places | settings | given))
        self.world.wait_for_everyone()
        return str(path)

    def distilled(self, teacher: str) -> list[str]:
        recipe, languages = self.recipe, (self.recipe.source_lang, self.recipe.target_lang)
        settings = {"prefix": recipe.teacher_prefix}
        settings |= {"source_code": recipe.teacher_source_code, "target_code": recipe.teacher_target_code}
        parts = [(spec, "data") for spec in recipe.data] + [(spec, "monolingual") for spec in recipe.monolingual or []]
        if (made := self.folder.work / _SPLICED).exists():
            parts.append((str(made), "monolingual"))
        return [
            self._translated(teacher, f"distilled-{index}", spec, role, languages, **settings)
            for index, (spec, role) in enumerate(parts)
        ]

    def back_translated(self, fingerprint: str) -> list[str]:
        recipe, work = self.recipe, self.folder.work
        reverse = recipe.target_lang, recipe.source_lang
        given: dict[str, Any] = {"data": [str(work / "real.parquet")], "validation": str(work / "val")}
        model = self.trained("reverse-model", fingerprint, *reverse, **given)
        return recipe.data + [
            self._translated(model, f"back-translated-{index}", spec, "monolingual", reverse, num_beams=1)
            for index, spec in enumerate(recipe.back_translate or [])
        ]

    def _translated(self, model: str, name: str, spec: str, role: str, languages: Any, **settings: Any) -> str:
        folder, device = self.folder.work / name, self.world.device
        settings |= {role: [spec], "device": "cpu" if device.type == "cpu" else str(device), "weighted": True}
        distill(model, folder, *languages, **settings)
        return f"{folder},weight={Spec.parse(spec, languages).weight}"
