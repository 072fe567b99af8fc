"""Letting an autoregressive model choose among a CMLM's candidates. It reads them all at once, and writes nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ..data.vocabulary import Vocabulary

Scored = tuple[list[int], float]  # ids, and their mean log-probability


@dataclass(frozen=True)
class Reranker:
    """A runtime. `rate` gives the mean log-probability of targets given sources, in a vocabulary of its own."""

    candidates: Callable[[list[list[int]]], Iterable[Any]]
    vocabulary: Vocabulary
    rate: Callable[[list[list[int]], list[list[int]]], list[float]]
    rate_vocabulary: Vocabulary
    longest: int  # the most tokens that `rate` takes on a side

    def run(self, rows: list[list[int]]) -> list[list[int]]:
        return [ids for ids, _ in self.run_scored(rows)]

    def run_scored(self, rows: list[list[int]]) -> list[Scored]:
        decode, encode = self.vocabulary.decode, self.rate_vocabulary.encode
        groups = [{decode(ids): ids for ids in tokens.tolist()} for tokens, _ in self.candidates(rows)]
        sources = encode([decode(row, target=False) for row in rows])
        repeated = [source[: self.longest] for source, group in zip(sources, groups, strict=True) for _ in group]
        targets = encode([text for group in groups for text in group], target=True)
        scores = iter(self.rate(repeated, [target[: self.longest] for target in targets]))
        return [max(((ids, next(scores)) for ids in group.values()), key=lambda found: found[1]) for group in groups]
