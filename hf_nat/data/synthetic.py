"""A made-up language pair in which one source has several right translations.

A source is three or four phrases. Its target has the same phrases in a random order, each with its words translated
and kept in order. Cross-entropy must spread its bets over all the orders; ngram-OaXE may settle on one.
"""

import random
from pathlib import Path

from .corpus import Pair

SOURCE_LANG, TARGET_LANG = "src", "tgt"

# A phrase takes one word from each of its slots.
_PHRASES = (
    (
        {"old": "vela", "young": "juna", "tall": "alta", "quiet": "tiha"},
        {"cats": "gatu", "dogs": "kanu", "birds": "avu", "foxes": "vulpu"},
        {"sleep": "dormis", "sing": "kantis", "wait": "atendis", "play": "ludis"},
    ),
    (
        {"near": "prok", "behind": "zad", "under": "sub"},
        {"red": "ruga", "green": "verda", "white": "blanka", "broken": "rompa"},
        {"bridges": "ponto", "houses": "domo", "trees": "arbo", "boats": "navo"},
    ),
    (
        {"every": "omni", "last": "pasi", "next": "sekvi"},
        {"cold": "frida", "warm": "kalda", "rainy": "pluva"},
        {"morning": "mateno", "night": "nokto", "spring": "primo", "winter": "zimo"},
    ),
    (
        {"with": "kun", "without": "sen"},
        {"great": "granda", "real": "vera", "sudden": "subita"},
        {"joy": "gojo", "fear": "timo", "care": "zorgo", "noise": "bruo"},
    ),
)
_WORDS = {source: target for phrase in _PHRASES for slot in phrase for source, target in slot.items()}


def synthetic_pairs(count: int, seed: int = 0) -> list[Pair]:
    """`count` pairs with different sources; at most 100,000."""
    if count > 100_000:
        raise ValueError(f"The synthetic corpus has at most 100,000 pairs, got {count:,}")
    generator = random.Random(seed)
    pairs: dict[str, str] = {}
    while len(pairs) < count:
        kinds = _PHRASES[: generator.choice((3, 4))]
        source = " ".join(generator.choice(list(slot)) for phrase in kinds for slot in phrase)
        pairs[source] = " ".join(generator.sample(_target_phrases(source), len(kinds)))
    return list(pairs.items())


def is_valid_translation(source: str, translation: str) -> bool:
    """Whether `translation` has each phrase of `source` exactly once and intact, in any order."""
    return sorted(_in_threes(translation.split())) == sorted(_target_phrases(source))


def write_synthetic_corpus(folder: Path, train_size: int = 6000, validation_size: int = 200) -> None:
    pairs = synthetic_pairs(train_size + validation_size)
    folder.mkdir(parents=True, exist_ok=True)
    for name, split in (("train", pairs[:train_size]), ("val", pairs[train_size:])):
        for side, language in enumerate((SOURCE_LANG, TARGET_LANG)):
            (folder / f"{name}.{language}").write_text("".join(f"{pair[side]}\n" for pair in split), encoding="utf-8")


def _target_phrases(source: str) -> list[str]:
    return _in_threes([_WORDS[word] for word in source.split()])


def _in_threes(words: list[str]) -> list[str]:
    return [" ".join(words[start : start + 3]) for start in range(0, len(words), 3)]
