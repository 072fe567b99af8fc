"""Everything that `hf-nat train` can be told, and what it picks when it is told nothing."""

import math
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_args

from ..data.settings import DEFAULT_CLEAN_SHARE
from ..data.yaml_settings import read_settings
from ..errors import InputError

SIZES = ("tiny", "small", "base", "big")
OWN_TEACHER, NO_TEACHER = "auto", "none"
_CTC = ("ctc", "ctc_bigrams")


def _option(help: str, default: Any = None, **rule: Any) -> Any:
    """`rule` is `choices`, or the bounds `least` and `most`."""
    return field(default=default, metadata={"help": help, **rule})


@dataclass(frozen=True)
class Recipe:
    """The settings of one training run. `with_defaults` fills in those left as None."""

    data: list[str] = _option("parallel text in any form that `hf-nat prepare` takes, or its output; may repeat")
    source_lang: str = _option("the source language, as in the names of the files or columns")
    target_lang: str = _option("the target language, likewise")
    output_dir: str = _option("the folder to write the model to")
    validation: str | None = _option("the validation pairs, instead of those of the data")
    model: str | None = _option(
        "cmlm is one-pass, secoco is marian with edit heads, and the last two are Secoco's baselines "
        "(default: cmlm, or secoco with --init-from such a model)",
        choices=("cmlm", "secoco", "marian", "repair", "reconstruction"),
    )
    size: str | None = _option("the model's size", choices=SIZES)
    encoder_layers: int | None = _option("layers in the encoder, instead of those of the size", least=1, most=48)
    decoder_layers: int | None = _option("likewise in the decoder", least=1, most=48)
    init_from: str | None = _option("start from this model of ours or of Marian's, and its tokenizer")
    vocab_size: int | None = _option("the most tokens in the vocabulary", least=300, most=256_000)
    separate_vocabularies: bool = _option("learn a vocabulary of that size for each side", False)
    teacher: str | None = _option(
        "train on this model's translations of the sources; auto first trains a Marian model, and starts from it "
        "(default: auto for a new CMLM, or else none)"
    )
    teacher_epochs: float | None = _option("epochs for the models that the run trains for itself", least=0)
    teacher_prefix: str | None = _option("what the teacher needs before each source, such as >>deu<<")
    teacher_source_code: str | None = _option("the teacher's name for the source language, such as eng_Latn")
    teacher_target_code: str | None = _option("likewise for the target language")
    monolingual: list[str] | None = _option("more source text for the teacher to translate; may repeat")
    spliced: int | None = _option(
        "how many more sources to make for the teacher, by splicing the corpus's own "
        "(default: for --teacher auto, enough to have five for each pair, or 200,000 in all)",
        least=0,
        most=10_000_000,
    )
    back_translate: list[str] | None = _option("target text, for which a reverse model writes sources; may repeat")
    copy_share: float | None = _option("the share of pairs that get a made-up name or number", least=0, most=1)
    noise: str | None = _option("a noise profile, a YAML file or none; a CMLM with noise gets edit heads")
    clean_share: float = _option("the share of sources that get no noise", DEFAULT_CLEAN_SHARE, least=0, most=1)
    corrections: list[str] | None = _option("real corrections for the edit heads, with the sides noisy and clean")
    objective: str | None = _option(
        "a CMLM's first loss (default: ctc, or cross_entropy if another setting calls for a length predictor)",
        choices=("ctc", "cross_entropy", "glat"),
    )
    epochs: float | None = _option("epochs of the first stage", least=0)
    steps: int | None = _option("updates of the first stage, instead of --epochs", least=1)
    learning_rate: float | None = _option("the peak learning rate", least=0)
    finetune_epochs: float | None = _option("epochs of fine-tuning a CMLM on fully masked targets", least=0)
    finetune_steps: int | None = _option("updates of fine-tuning, instead of --finetune-epochs", least=1)
    finetune_learning_rate: float | None = _option("the peak learning rate of fine-tuning", least=0)
    finetune_objective: str | None = _option(
        "the loss of fine-tuning (default: ctc_bigrams after ctc, or else ngram_oaxe)",
        choices=(*_CTC, "ngram_oaxe", "one_pass_cross_entropy", "axe", "glat"),
    )
    ngram_size: int | None = _option("the n of ngram-OaXE; 1 is OaXE (default: 2)", least=1)
    margin: float | None = _option("ngram-OaXE drops n-grams less likely than this (default: 0.05)", least=0, most=1)
    upsampling: float | None = _option("ctc's slots for each source token", choices=(1.25, 1.5, 1.75, 2, 2.5, 3, 4))
    glancing: float | None = _option("in glat and ctc, the target tokens shown for each wrong one", least=0, most=1)
    vocabulary_sample: int | None = _option("other tokens that a batch's own compete with; 0 is all", least=0)
    optimizer: str = _option("what updates the layers' matrices", "muon", choices=("muon", "adamw"))
    schedule: str = _option("how the learning rate falls", "linear", choices=("linear", "inverse_sqrt"))
    warmup_steps: int | None = _option("updates of warm-up in the first stage", least=0)
    max_tokens: int | None = _option("tokens in a batch, on each process", least=1)
    gradient_accumulation_steps: int = _option("batches in an update", 1, least=1)
    dropout: float | None = _option("the dropout rate", least=0, most=0.9)
    keep_best: int = _option("how many of the best checkpoints to average; 0 keeps the last weights", 3, least=0)
    seed: int = _option("the random seed", 1, least=0, most=2**32 - 2)
    license: str | None = _option("the model's licence, for its card")
    data_terms: str | None = _option("who made the data and on what terms, for the card")

    def __post_init__(self) -> None:
        for option in fields(self):
            value, rule = getattr(self, option.name), option.metadata
            if value is None:
                if option.type in (str, list[str]):
                    raise InputError(f"{flag(option.name)} is required")
            elif value not in rule.get("choices", [value]):
                raise InputError(
                    f"{flag(option.name)} must be one of {', '.join(map(str, rule['choices']))}, got {value!r}"
                )
            elif "least" in rule and not (rule["least"] <= value <= rule.get("most", value) and math.isfinite(value)):
                bounds = f"from {rule['least']} to {rule['most']}" if "most" in rule else f"at least {rule['least']}"
                raise InputError(f"{flag(option.name)} must be {bounds}, got {value}")
        fixed = self.size or self.vocab_size or self.separate_vocabularies
        conflicts = {
            f"--source-lang and --target-lang are both {self.source_lang}": self.source_lang == self.target_lang,
            "--init-from fixes the size and the vocabulary, so leave out --size, --vocab-size and "
            "--separate-vocabularies": self.init_from and fixed,
            "Fine-tuning is for a CMLM. Other models have one stage, set by --epochs": self.model not in (None, "cmlm")
            and (self.finetune_epochs or self.finetune_steps or self.asks_for_ctc or self.objective == "glat"),
            "CTC and --upsampling go with no other objective, nor with --ngram-size or --margin": self.asks_for_ctc
            and self.asks_for_length,
            "--glancing is for the objectives glat and ctc": self.glancing
            and (self.model not in (None, "cmlm") or self.asks_for_length)
            and "glat" not in (self.objective, self.finetune_objective),
            "--monolingual needs a --teacher": self.monolingual and self.chosen_teacher == NO_TEACHER,
            "--spliced needs a --teacher": self.spliced and self.chosen_teacher == NO_TEACHER,
            "The teacher's prefix and codes need --teacher MODEL": self.chosen_teacher in (OWN_TEACHER, NO_TEACHER)
            and (self.teacher_prefix or self.teacher_source_code or self.teacher_target_code),
            "--teacher auto starts from the teacher that it trains, so leave out --init-from": self.init_from
            and self.teacher == OWN_TEACHER,
            "--back-translate helps to train a teacher, so leave it out with --teacher MODEL": self.back_translate
            and self.chosen_teacher not in (OWN_TEACHER, NO_TEACHER),
            "--teacher-epochs needs --teacher auto or --back-translate": self.teacher_epochs is not None
            and not (self.chosen_teacher == OWN_TEACHER or self.back_translate),
            "--corrections trains edit heads, so it needs --model secoco or cmlm": self.corrections
            and not self.edit_heads,
        }
        for message in filter(conflicts.get, conflicts):
            raise InputError(message)

    @property
    def chosen_teacher(self) -> str:
        return self.teacher or (OWN_TEACHER if self.model in (None, "cmlm") and not self.init_from else NO_TEACHER)

    @property
    def asks_for_ctc(self) -> bool:
        return bool(self.upsampling) or self.objective in _CTC or self.finetune_objective in _CTC

    @property
    def asks_for_length(self) -> bool:
        others = {self.objective, self.finetune_objective} - {None, *_CTC}
        return bool(others) or self.ngram_size is not None or self.margin is not None

    @property
    def edit_heads(self) -> bool:
        noisy = self.noise not in (None, "none") or bool(self.corrections)
        return self.model == "secoco" or self.model in (None, "cmlm") and noisy


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def option_type(name: str) -> Any:
    annotation = Recipe.__annotations__[name]
    return list if list[str] in (annotation, *get_args(annotation)) else (get_args(annotation) or [annotation])[0]


def read_recipe_file(path: Path) -> dict[str, Any]:
    """The settings in a YAML file, whose keys are the fields of `Recipe` or their flags' names."""
    return {
        name: setting.values() if option_type(name) is list else setting.value(option_type(name))
        for name, setting in read_settings(path, Recipe.__annotations__).items()
    }


def with_flags(settings: dict[str, Any], flags: dict[str, Any]) -> Recipe:
    """Flags override a file's settings. Epochs given as a flag also override its steps."""
    outdated = {name.replace("epochs", "steps") for name in flags}
    return Recipe(**{name: value for name, value in settings.items() if name not in outdated} | flags)
