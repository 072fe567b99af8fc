"""The data of a training run: read and prepared in the run's work folder."""

import logging
import math
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import ConcatDataset

from ..data.corpus import Corpus, Pair, read_corpus, read_pairs
from ..data.prepared import PreparedCorpus, is_prepared, prepare
from ..data.settings import MAX_LENGTH, Cleaning, default_vocab_size
from ..data.tokenizer import learn_tokenizer, load_tokenizer
from ..data.vocabulary import vocabulary_of
from ..errors import InputError
from ..losses.ngram_oaxe import IGNORE
from ..translation.checkpoint import Checkpoint
from .recipe import Recipe

logger = logging.getLogger(__name__)


def cleaning_for(recipe: Recipe) -> Cleaning:
    """A prepared corpus was cleaned as its owner chose, and its translations are not cleaned by other rules."""
    alone = len(recipe.data) == 1 and not (recipe.monolingual or recipe.back_translate or recipe.validation)
    return Cleaning(math.inf, math.inf, True, True) if alone and is_prepared(recipe.data[0]) else Cleaning()


def prepare_for_run(recipe: Recipe, start: Checkpoint | None, work: Path, cleaning: Cleaning) -> Path:
    """The folder of the prepared corpus: the one given, if it suits the run, or else a new one."""
    languages = recipe.source_lang, recipe.target_lang
    tokenizer, longest = None, MAX_LENGTH
    if start:
        start.vocabulary()  # refuses one that does not match
        tokenizer, longest = load_tokenizer(str(start.folder)), start.config["max_position_embeddings"]
    given = PreparedCorpus.open(recipe.data[0]) if len(recipe.data) == 1 and is_prepared(recipe.data[0]) else None
    corpus: Corpus
    if given and not recipe.validation and (given.source_lang, given.target_lang) == languages:
        if not (tokenizer or recipe.vocab_size or recipe.separate_vocabularies):
            return given.folder
        if tokenizer and tokenizer.get_vocab() == given.tokenizer.get_vocab() and given.max_length <= longest:
            return given.folder
        corpus = given.corpus
    else:
        test = work / "test" if (work / f"test.{recipe.source_lang}").exists() else None
        corpus = read_corpus(recipe.data, *languages, validation=recipe.validation, test=test, cleaning=cleaning)
    size = recipe.vocab_size or default_vocab_size(len(corpus.train))
    tokenizer = tokenizer or learn_tokenizer(corpus, size, recipe.separate_vocabularies)
    prepared = prepare(corpus, work / "corpus", tokenizer, min(longest, MAX_LENGTH))
    if prepared.too_long:
        logger.info("Skipped %d pairs with a side of over %d tokens", prepared.too_long, prepared.max_length)
    return prepared.folder


def with_corrections(examples: Any, specs: list[str], tokenizer: Any, longest: int, validation: list[Pair]) -> Any:
    """`examples`, then real corrections, which have no translation."""
    encode, held_out = vocabulary_of(tokenizer).encode, {source for source, _ in validation}
    added = []
    for spec in specs:
        rows = read_pairs(spec, "noisy", "clean")
        for block in rows.iter(10_000):
            pairs = [pair for pair in zip(*block.values(), strict=True) if all(pair) and pair[1] not in held_out]
            sides = (encode([pair[side] for pair in pairs]) for side in (0, 1))
            added += [
                {"input_ids": noisy, "clean_input_ids": clean, "labels": [IGNORE]}
                for noisy, clean in zip(*sides, strict=True)
                if max(len(noisy), len(clean)) <= longest
            ]
    if not added:
        raise InputError(f"{', '.join(specs)} holds no usable correction")
    both: Any = ConcatDataset([examples, added])  # type: ignore[list-item]
    both.lengths = np.concatenate([examples.lengths, [(len(example["input_ids"]), 1) for example in added]])
    return both


class SourceAsTarget:
    """The examples of the Repair baseline, whose target is its own source before the noise."""

    def __init__(self, examples: Any) -> None:
        self._examples, self.lengths = examples, examples.lengths[:, [0, 0]]

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, index: int) -> dict[str, list[int]]:
        return dict.fromkeys(("input_ids", "labels"), self._examples[index]["input_ids"])
