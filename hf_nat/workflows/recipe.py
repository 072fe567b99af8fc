"""Everything that `hf-nat train` can be told, and what it picks when it is told nothing."""

import math
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, get_args

import yaml

from ..errors import InputError


def _option(help: str, default: Any = None, **rule: Any) -> Any:
    """`rule` is `choices`, or the bounds `least` and `most`."""
    return field(default=default, metadata={"help": help, **rule})


@dataclass(frozen=True)
class Recipe:
    """The settings of one training run. `for_corpus` fills in those left as None."""

    data: str = _option("a folder with train.LANG and val.LANG, or the prefix of two files PREFIX.LANG")
    source_lang: str = _option("the source language, as in the file names")
    target_lang: str = _option("the target language, as in the file names")
    output_dir: str = _option("the folder to write the model to")
    model: str = _option("one-pass or autoregressive", "cmlm", choices=("cmlm", "marian"))
    size: str | None = _option("the model's size", choices=("tiny", "small", "base", "big"))
    init_from: str | None = _option("start from this model and its tokenizer")
    vocab_size: int | None = _option("the most tokens in the joint vocabulary", least=300, most=256_000)
    epochs: float | None = _option("epochs of cross-entropy", least=0)
    learning_rate: float | None = _option("the peak learning rate", least=0)
    finetune_epochs: float | None = _option("epochs of fine-tuning a CMLM on fully masked targets", least=0)
    finetune_learning_rate: float | None = _option("the peak learning rate of fine-tuning", least=0)
    finetune_objective: str = _option(
        "the loss of fine-tuning", "ngram_oaxe", choices=("ngram_oaxe", "one_pass_cross_entropy")
    )
    ngram_size: int = _option("the n of ngram-OaXE; 1 is OaXE", 2, least=1)
    margin: float = _option("ngram-OaXE drops n-grams less likely than this", 0.05, least=0, most=1)
    max_tokens: int | None = _option("tokens in a batch", least=1)
    gradient_accumulation_steps: int = _option("batches in an update", 1, least=1)
    dropout: float | None = _option("the dropout rate", least=0, most=0.9)
    seed: int = _option("the random seed", 1, least=0, most=2**32 - 1)

    def __post_init__(self) -> None:
        for option in fields(self):
            value, rule = getattr(self, option.name), option.metadata
            if value is None:
                if option.type is str:
                    raise InputError(f"{flag(option.name)} is required")
            elif value not in rule.get("choices", [value]):
                raise InputError(f"{flag(option.name)} must be one of {', '.join(rule['choices'])}, got {value!r}")
            elif "least" in rule and not (rule["least"] <= value <= rule.get("most", value) and math.isfinite(value)):
                bounds = f"from {rule['least']} to {rule['most']}" if "most" in rule else f"at least {rule['least']}"
                raise InputError(f"{flag(option.name)} must be {bounds}, got {value}")
        if self.source_lang == self.target_lang:
            raise InputError(f"--source-lang and --target-lang are both {self.source_lang}")
        if self.init_from and (self.size or self.vocab_size):
            raise InputError("--init-from fixes the size and the vocabulary, so leave out --size and --vocab-size")
        if self.model == "marian" and self.finetune_epochs:
            raise InputError("--finetune-epochs is for a CMLM. A Marian model has one stage, set by --epochs")

    def for_corpus(self, pairs: int) -> "Recipe":
        """This recipe, with a default that suits `pairs` sentence pairs for everything left open."""
        size = self.size or ("tiny" if pairs < 10_000 else "small" if pairs < 1_000_000 else "base")
        # A larger corpus needs fewer passes. At 29,000 pairs this is what two cores do in half an hour.
        passes = min(100, max(4, round(10 * (29_000 / pairs) ** (1 / 3))))
        learning_rate = {"tiny": 4e-3, "small": 3e-3, "base": 1e-3, "big": 7e-4}[size]
        defaults = {
            "epochs": passes * 9 / 10 if self.model == "cmlm" else passes,
            "finetune_epochs": passes * 4 / 10 if self.model == "cmlm" else 0,
            "learning_rate": learning_rate,
            "finetune_learning_rate": (self.learning_rate or learning_rate) * 0.4,
            "max_tokens": min(16_384, max(512, int(round(14 * pairs**0.5, -2)))),
            # Masking already regularises a CMLM.
            "dropout": 0.15 if self.model == "marian" and pairs < 1_000_000 else 0.1,
        }
        if not self.init_from:
            defaults |= {"size": size, "vocab_size": min(32_000, max(1000, int(round(35 * pairs**0.5, -3))))}  # type: ignore[dict-item]
        return replace(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})  # type: ignore[arg-type]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def option_type(name: str) -> type:
    annotation = Recipe.__annotations__[name]
    return (get_args(annotation) or [annotation])[0]


def read_recipe_file(path: Path) -> dict[str, Any]:
    """The settings in a YAML file, whose keys are the fields of `Recipe` or their flags' names."""
    try:
        # Read every value as text, like a flag: YAML itself takes the language `no` for false, and 5e-4 for a string.
        with path.open("rb") as stream:
            document = yaml.compose(stream, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if document is not None and not isinstance(document, yaml.MappingNode):
        raise InputError(f"{path} must hold lines of the form `setting: value`")
    settings: dict[str, Any] = {}
    for key, value in document.value if document else []:
        name, place = str(key.value).replace("-", "_"), f"{path}, line {key.start_mark.line + 1}"
        if name not in Recipe.__annotations__:
            raise InputError(f"{place}: unknown setting {key.value}. See `hf-nat train --help`")
        if name in settings:
            raise InputError(f"{place}: {key.value} is set twice")
        if not isinstance(value, yaml.ScalarNode) or not value.value:
            raise InputError(f"{place}: {key.value} needs one value")
        try:
            settings[name] = option_type(name)(value.value)
        except ValueError:
            kind = "a whole number" if option_type(name) is int else "a number"
            raise InputError(f"{place}: {key.value} must be {kind}, got {value.value}") from None
    return settings
