"""Learning from training pairs which tokens a source may call for."""

from typing import Any

import numpy as np
import torch

from ..data.cooccurrence import count_together, spread_examples

_SAMPLE_PAIRS = 300_000


class Shortlists:
    """Shortlists of any size for one corpus, as `store_shortlist` takes them."""

    def __init__(self, config: Any, examples: Any) -> None:
        sample = spread_examples(examples, _SAMPLE_PAIRS)
        sources, targets = (
            [{int(token) for token in example[name] if token >= 0} for example in sample]
            for name in ("input_ids", "labels")
        )
        found = count_together(sources, targets, config.vocab_size)
        # A translation is likely given its source token, and not merely common.
        strengths = found.both / np.sqrt(found.target_counts[found.targets])
        order = np.lexsort((-strengths, found.sources))
        self._sources, self._targets, self._pad = found.sources[order], found.targets[order], config.pad_token_id
        if config.eos_token_id is not None:
            found.target_counts[config.eos_token_id] = np.inf  # it is the blank
        self._by_count = np.argsort(-found.target_counts, kind="stable")

    def of_size(self, common: int, own: int) -> tuple[torch.Tensor, torch.Tensor]:
        """The `common` commonest target tokens, and `own` others for each source token."""
        rare = ~np.isin(self._targets, self._by_count[:common])
        sources, targets = self._sources[rare], self._targets[rare]
        ranks = np.arange(len(sources)) - np.searchsorted(sources, sources)
        table = np.full((len(self._by_count), own), self._pad)
        table[sources[ranks < own], ranks[ranks < own]] = targets[ranks < own]
        return torch.from_numpy(self._by_count[:common].copy()), torch.from_numpy(table)
