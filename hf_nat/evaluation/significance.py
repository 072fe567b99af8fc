"""Whether a difference in BLEU could be the luck of the test set."""

from collections.abc import Mapping, Sequence

import numpy as np
from sacrebleu.significance import _compute_p_value

from .scorer import References, Scorer

RESAMPLES = 1000
SEED = 12345  # sacreBLEU's, so that the p-values are those of `sacrebleu --paired-bs`


def paired_bootstrap(
    baseline: Sequence[str], others: Mapping[str, Sequence[str]], references: References, language: str | None = None
) -> dict[str, float]:
    """For each other system, the p-value of its difference in BLEU from the baseline, in either direction."""
    scorer = Scorer.bleu(references, language)
    return dict(zip(others, p_values(scorer, scorer.count([baseline, *others.values()])), strict=True))


def p_values(scorer: Scorer, counts: np.ndarray) -> list[float]:
    """sacreBLEU's test of each system in `counts` [systems, sentences, statistics] against the first.

    sacreBLEU holds all resamples at once, 5 GB for 100,000 sentences. This draws the same ones, one at a time.
    """
    if len(counts) < 2:
        return []
    size, exact = counts.shape[1], counts.astype(np.float64)

    def differences(weights: np.ndarray) -> np.ndarray:
        scores = np.array([scorer.result(totals[None]).score for totals in weights @ exact])
        return np.abs(scores[1:] - scores[0])

    random = np.random.default_rng(SEED)
    resampled = np.array(
        [differences(np.bincount(random.choice(size, size), minlength=size)) for _ in range(RESAMPLES)]
    )
    # Where every resample gives the same difference, as for a copy of the baseline, sacreBLEU reports p = 0.001.
    return [
        _compute_p_value(chance - chance.mean(), real) if real and size > 1 else 1.0
        for chance, real in zip(resampled.T, differences(np.ones(size)), strict=True)
    ]
