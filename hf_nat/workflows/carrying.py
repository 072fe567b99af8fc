"""Learning which source words a model knows, and choosing on validation data how many others to carry over."""

from collections.abc import Callable
from dataclasses import replace

from ..data.noise import Noise
from ..data.prepared import PreparedCorpus
from ..translation.checkpoint import Checkpoint
from ..translation.known_words import ALL, NAMES, NOTHING, KnownWords
from .recipe import OWN_TEACHER, Recipe

_MOST_PAIRS = 1_000_000  # a model of more has met enough rare words to deal with them itself
_LOSS = 0.2  # the BLEU that carrying words over may cost


def known_words(
    recipe: Recipe, prepared: PreparedCorpus, start: Checkpoint | None, score: Callable[[KnownWords], float]
) -> KnownWords | None:
    """None for a large corpus, or after a start whose words are not known. `score` gives validation BLEU."""
    earlier = KnownWords.load(start.folder, recipe.source_lang) if start else KnownWords(language=recipe.source_lang)
    if earlier is None or len(prepared.corpus.train) > _MOST_PAIRS:
        return None
    noise = None if recipe.noise in (None, "none") else Noise.load(recipe.noise, recipe.source_lang)
    fillers = noise.words.get("fillers", ()) if noise else ()
    words = earlier.with_pairs((filler, "") for filler in fillers)
    if recipe.teacher != OWN_TEACHER:  # the student of that one starts from it, and can learn no word that it lacks
        blocks = prepared.corpus.train.iter(10_000)
        words = words.with_pairs(
            pair for block in blocks for pair in zip(block["source"], block["target"], strict=True)
        )
    choices = [replace(words, level=level) for level in (ALL, NAMES, NOTHING)]
    least = score(choices[-1]) - _LOSS
    return next((choice for choice in choices[:-1] if score(choice) >= least), choices[-1])
