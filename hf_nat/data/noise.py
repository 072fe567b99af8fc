"""Synthetic noise: word-level operations, applied one after another."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random
from typing import Any

import yaml

from ..errors import InputError
from .noise_operations import LONGEST_ENTRY, OPERATIONS, Site
from .noise_profiles import PROFILES, word_lists
from .words import apply_edits, split_words
from .yaml_settings import read_settings

logger = logging.getLogger(__name__)

MAX_WORKERS = 256


@dataclass(frozen=True)
class Noise:
    """The rate of each operation, and the word lists of those that need one."""

    rates: Mapping[str, float]
    words: Mapping[str, Sequence[str]]

    def __post_init__(self) -> None:
        for name, rate in self.rates.items():
            if name not in OPERATIONS:
                raise InputError(f"Unknown noise operation {name}. The operations are {', '.join(OPERATIONS)}")
            if not 0 <= rate <= 1:
                raise InputError(f"The rate of {name} must be from 0 to 1, got {rate}")
            if rate and OPERATIONS[name].needs_words and not self.words.get(name):
                raise InputError(f"{name} needs a list of words")

    @classmethod
    def load(cls, profile: str | Path = "mixed", language: str = "en") -> "Noise":
        """A built-in profile, or a YAML file."""
        words = word_lists(language)
        if profile in PROFILES:
            return cls(_usable(PROFILES[str(profile)], words, language), words)
        if not Path(profile).is_file():
            raise InputError(f"The noise {profile} is neither a YAML file nor one of {', '.join(PROFILES)}")
        return _read_noise(Path(profile), words, language)

    def __call__(self, text: str, generator: Random) -> str:
        """A noisy copy. Numbers, addresses, markup and tags are never touched, and some word is always left."""
        words = split_words(text)
        for name, operation in OPERATIONS.items():
            if not (rate := self.rates.get(name)):
                continue
            chosen = [i for i, word in enumerate(words) if word.kind == operation.kind and generator.random() < rate]
            listed = self.words.get(name, ())
            edits = [operation.spoil(Site(text, words[i : i + LONGEST_ENTRY]), listed, generator) for i in chosen]
            if any(edits) and any(map(str.isalnum, noisy := apply_edits(text, filter(None, edits)))):
                text, words = noisy, split_words(noisy)
        return text

    def line(self, index: int, text: str, seed: int = 0) -> str:
        """Each line has a generator of its own, so the result does not depend on how the work is shared out."""
        return self(text, Random(f"{seed} {index}"))

    def blocks(self, blocks: Iterable[list[str]], seed: int = 0, workers: int = 1) -> Iterator[list[str]]:
        """The noisy copy of each block of one file's lines."""
        if not 1 <= workers <= MAX_WORKERS:
            raise InputError(f"workers must be from 1 to {MAX_WORKERS}, got {workers}")
        spoil, done = partial(self.line, seed=seed), 0
        pool = get_context().Pool(workers) if workers > 1 else None
        try:
            for block in blocks:
                numbered = list(enumerate(block, done))
                yield pool.starmap(spoil, numbered) if pool else [spoil(*line) for line in numbered]
                done += len(block)
        finally:
            if pool:
                pool.terminate()


def add_noise(
    example: Mapping[str, Any], index: int | list[int], noise: Noise, column: str, seed: int = 0, output: str = "noisy"
) -> dict[str, Any]:
    """For `Dataset.map(add_noise, with_indices=True, fn_kwargs=...)`, batched or not.

    `column` is a column's name, or a language of the `translation` column.
    """
    if isinstance(index, int):
        return {output: noise.line(index, (example if column in example else example["translation"])[column], seed)}
    texts = example[column] if column in example else [pair[column] for pair in example["translation"]]
    return {output: [noise.line(*line, seed) for line in zip(index, texts, strict=True)]}


def _usable(rates: Mapping[str, float], words: Mapping[str, Sequence[str]], language: str) -> dict[str, float]:
    lacking = [name for name in rates if OPERATIONS[name].needs_words and name not in words]
    if lacking:
        logger.warning("No words are built in for %s in %s. A noise file can list them", ", ".join(lacking), language)
    return {name: rate for name, rate in rates.items() if name not in lacking}


def _read_noise(path: Path, words: dict[str, tuple[str, ...]], language: str) -> Noise:
    settings = read_settings(path, ["profile", *OPERATIONS])
    base: Mapping[str, float] = {}
    if profile := settings.pop("profile", None):
        if profile.value() not in PROFILES:
            raise profile.error(f"profile must be one of {', '.join(PROFILES)}, got {profile.value()}")
        base = PROFILES[profile.value()]
    rates = {}
    for name, setting in settings.items():
        known = ["rate", "words"] if OPERATIONS[name].needs_words else ["rate"]
        parts = setting.settings(known) if isinstance(setting.node, yaml.MappingNode) else {"rate": setting}
        if "words" in parts:
            entries = (entry.strip() for entry in parts["words"].values())
            words[name] = tuple(entry if name in ("insert", "fillers") else entry.lower() for entry in entries if entry)
        if "rate" not in parts and name not in base:
            raise setting.error(f"{name} needs a rate")
        rates[name] = parts["rate"].value(float) if "rate" in parts else base[name]
        try:
            Noise({name: rates[name]}, words)
        except InputError as error:
            raise setting.error(str(error)) from None
    if not base and not rates:
        raise InputError(f"{path} names no profile and no operation")
    return Noise(_usable({name: base[name] for name in base if name not in rates}, words, language) | rates, words)
