"""Everything that `hf-nat train` can be told, and what it picks when it is told nothing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, get_args

from ..data.settings import DEFAULT_CLEAN_SHARE, default_vocab_size
from ..data.yaml_settings import read_settings
from ..errors import InputError

# The peak learning rate of each size, from scratch and for a model that already translates.
_LEARNING_RATES = {"tiny": (4e-3, 2e-3), "small": (3e-3, 1.5e-3), "base": (1e-3, 1e-4), "big": (7e-4, 7e-5)}


def _option(help: str, default: Any = None, **rule: Any) -> Any:
    """`rule` is `choices`, or the bounds `least` and `most`."""
    return field(default=default, metadata={"help": help, **rule})


@dataclass(frozen=True)
class Recipe:
    """The settings of one training run. `for_corpus` fills in those left as None."""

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
    size: str | None = _option("the model's size", choices=tuple(_LEARNING_RATES))
    init_from: str | None = _option("start from this model of ours or of Marian's, and its tokenizer")
    vocab_size: int | None = _option("the most tokens in the vocabulary", least=300, most=256_000)
    separate_vocabularies: bool = _option("learn a vocabulary of that size for each side", False)
    teacher: str | None = _option("train on this model's translations of the sources")
    teacher_prefix: str | None = _option("what the teacher needs before each source, such as >>deu<<")
    teacher_source_code: str | None = _option("the teacher's name for the source language, such as eng_Latn")
    teacher_target_code: str | None = _option("likewise for the target language")
    monolingual: list[str] | None = _option("more source text for the teacher to translate; may repeat")
    noise: str | None = _option("a noise profile, a YAML file or none; a CMLM with noise gets edit heads")
    clean_share: float = _option("the share of sources that get no noise", DEFAULT_CLEAN_SHARE, least=0, most=1)
    corrections: list[str] | None = _option("real corrections for the edit heads, with the sides noisy and clean")
    epochs: float | None = _option("epochs of cross-entropy", least=0)
    steps: int | None = _option("updates of cross-entropy, instead of --epochs", least=1)
    learning_rate: float | None = _option("the peak learning rate", least=0)
    finetune_epochs: float | None = _option("epochs of fine-tuning a CMLM on fully masked targets", least=0)
    finetune_steps: int | None = _option("updates of fine-tuning, instead of --finetune-epochs", least=1)
    finetune_learning_rate: float | None = _option("the peak learning rate of fine-tuning", least=0)
    finetune_objective: str = _option(
        "the loss of fine-tuning", "ngram_oaxe", choices=("ngram_oaxe", "one_pass_cross_entropy")
    )
    ngram_size: int = _option("the n of ngram-OaXE; 1 is OaXE", 2, least=1)
    margin: float = _option("ngram-OaXE drops n-grams less likely than this", 0.05, least=0, most=1)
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
                raise InputError(f"{flag(option.name)} must be one of {', '.join(rule['choices'])}, got {value!r}")
            elif "least" in rule and not (rule["least"] <= value <= rule.get("most", value) and math.isfinite(value)):
                bounds = f"from {rule['least']} to {rule['most']}" if "most" in rule else f"at least {rule['least']}"
                raise InputError(f"{flag(option.name)} must be {bounds}, got {value}")
        fixed = self.size or self.vocab_size or self.separate_vocabularies
        conflicts = {
            f"--source-lang and --target-lang are both {self.source_lang}": self.source_lang == self.target_lang,
            "--init-from fixes the size and the vocabulary, so leave out --size, --vocab-size and "
            "--separate-vocabularies": self.init_from and fixed,
            "Fine-tuning is for a CMLM. Other models have one stage, set by --epochs": self.model not in (None, "cmlm")
            and (self.finetune_epochs or self.finetune_steps),
            "--monolingual and the teacher's options need --teacher": not self.teacher
            and (self.monolingual or self.teacher_prefix or self.teacher_source_code or self.teacher_target_code),
            "--corrections trains edit heads, so it needs --model secoco or cmlm": self.corrections
            and not self.edit_heads,
        }
        for message in filter(conflicts.get, conflicts):
            raise InputError(message)

    @property
    def edit_heads(self) -> bool:
        noisy = self.noise not in (None, "none") or bool(self.corrections)
        return self.model == "secoco" or self.model in (None, "cmlm") and noisy

    def for_corpus(self, pairs: int, start: Mapping[str, Any] | None = None) -> "Recipe":
        """This recipe, with a default for everything left open. `start` is the config of `init_from`."""
        if self.model is None:
            kind = "secoco" if start and start["model_type"] == "secoco" else "cmlm"
            return replace(self, model=kind).for_corpus(pairs, start)
        size = self.size or ("tiny" if pairs < 10_000 else "small" if pairs < 1_000_000 else "base")
        if start:
            size = ("tiny", "small", "base", "big")[sum(start["d_model"] >= width for width in (128, 384, 768))]
        one_pass = self.model == "cmlm"
        continues = bool(start and (start["model_type"] == "cmlm") == one_pass)
        # A larger corpus needs fewer passes. At 29,000 pairs this is what two cores do in half an hour.
        passes = min(100, max(4, round(10 * (29_000 / pairs) ** (1 / 3))))
        # With no epochs before it, fine-tuning is the second stage of the run that made the model.
        rate = _LEARNING_RATES[size][continues and self.epochs != 0]
        finetune_rate = 0.4 * (rate if self.learning_rate is None else self.learning_rate)
        noisy = self.edit_heads or self.model in ("repair", "reconstruction") or (start or {}).get("edit_heads")
        defaults: dict[str, Any] = {
            "epochs": passes * (3 if continues else 9 if one_pass else 10) / 10,
            "finetune_epochs": passes * 4 / 10 if one_pass else 0,
            "learning_rate": rate,
            "finetune_learning_rate": round(finetune_rate, 12),
            "max_tokens": min(16_384, max(512, int(round(14 * pairs**0.5, -2)))),
            "noise": "mixed" if noisy else "none",
            # Masking and noise already regularise.
            "dropout": 0.1 if one_pass or noisy or self.noise not in (None, "none") or pairs >= 1_000_000 else 0.15,
        }
        if not self.init_from:
            defaults |= {"size": size, "vocab_size": default_vocab_size(pairs)}
        return replace(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})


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
