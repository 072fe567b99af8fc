"""Training examples with fresh noise in their sources, and with the edits that undo it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import torch

from ..models.edit_heads import IGNORE
from .edit_script import edit_rounds
from .noise import Noise
from .settings import DEFAULT_CLEAN_SHARE
from .vocabulary import vocabulary_of

EDIT_COLUMNS = ("deletions", "insertions", "clean_input_ids")
_LATER_ROUND = 0.25  # the chance of passing over a round for the next. The first is the one that users' text is in


class NoisyPairs:
    """Wraps a data set of `input_ids` and `labels`, and adds `clean_input_ids` and one round's edits.

    An example that brings its own `clean_input_ids` is really noisy, and gets no more noise. Index `i + n * len(self)`
    is example `i` in epoch `n`; a plain loop can call `set_epoch` instead. `copier` is a `WordCopier`.
    """

    def __init__(
        self,
        examples: Any,
        tokenizer: Any,
        noise: Noise | None,
        clean_share: float = DEFAULT_CLEAN_SHARE,
        seed: int = 0,
        max_length: int = 256,
        sample_rounds: bool = True,
        copier: Callable[[dict[str, Any], Random], dict[str, Any]] | None = None,
    ) -> None:
        self.examples, self._vocabulary, self._noise = examples, vocabulary_of(tokenizer), noise
        self._clean_share, self._seed, self._max_length = clean_share, seed, max_length
        self._later_round = _LATER_ROUND * sample_rounds
        self._copier, self._offset = copier, 0

    def set_epoch(self, epoch: int) -> None:
        self._offset = epoch * len(self)

    def __len__(self) -> int:
        return len(self.examples)

    def __iter__(self) -> Any:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> dict[str, Any]:
        example, generator = self.examples[index % len(self)], Random(f"{self._seed} {index + self._offset}")
        example = self._copier(example, generator) if self._copier else example
        noisy = clean = _as_list(example["input_ids"])
        if example.get("clean_input_ids") is not None:
            clean = _as_list(example["clean_input_ids"])
        elif self._noise and generator.random() >= self._clean_share:
            text = self._vocabulary.decode(clean, target=False)
            # Decoding drops unknown tokens, so the clean side goes the same way.
            noisy, clean = (self._vocabulary.encode([side])[0] for side in (self._noise(text, generator), text))
            if len(noisy) > self._max_length:
                noisy = clean = _as_list(example["input_ids"])
        for step in edit_rounds(noisy, clean):  # noqa: B007
            if generator.random() >= self._later_round:
                break
        labels = example.get("labels")
        return step._asdict() | {"clean_input_ids": clean, "labels": [IGNORE] if labels is None else labels}


@dataclass
class EditCollator:
    """Wraps a collator, such as `DataCollatorForSeq2Seq`, and pads the columns that `NoisyPairs` adds with -100."""

    collator: Callable[[list[dict[str, Any]]], Any]
    columns: Sequence[str] = EDIT_COLUMNS[:2]

    def __call__(self, examples: list[dict[str, Any]]) -> Any:
        batch = self.collator([{k: v for k, v in example.items() if k not in EDIT_COLUMNS} for example in examples])
        for name in filter(examples[0].__contains__, self.columns):
            rows = [torch.tensor(example[name]) for example in examples]
            if name == "clean_input_ids":
                batch[name] = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=IGNORE)
            else:  # beside their tokens, whichever side the padding is on
                blank = torch.full_like(batch["input_ids"], IGNORE)
                batch[name] = blank.masked_scatter(batch["attention_mask"].bool(), torch.cat(rows))
        return batch


def _as_list(ids: Any) -> list[int]:
    return ids.tolist() if hasattr(ids, "tolist") else list(ids)
