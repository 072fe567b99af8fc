"""The rules that drop training pairs, and the choice of pairs to hold out.

Every rule treats both sides alike, so that the two directions of a corpus keep and hold out the same pairs.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .settings import Cleaning

RULES = {
    "empty": "with an empty side",
    "length": "with too many characters on a side",
    "ratio": "with sides of very different lengths",
    "duplicate": "that repeat another pair",
    "overlap": "that share a sentence with validation or test",
}
_SLACK = 15  # added to both lengths, since the ratio of short sentences says little
_DENSE_SCRIPTS = r"[\x{3040}-\x{30ff}\x{3400}-\x{9fff}\x{ac00}-\x{d7af}]"
_ODD = np.uint64(0x9E3779B97F4A7C15)


def faults(block: pa.RecordBatch, cleaning: Cleaning) -> dict[str, np.ndarray]:
    """Which pairs break each of the rules that need no other pair."""
    characters = np.stack([pc.utf8_length(column).to_numpy() for column in block.columns])
    # A Chinese, Japanese or Korean character says as much as about three letters, which is its size in UTF-8.
    dense = [pc.match_substring_regex(text, _DENSE_SCRIPTS).to_numpy(zero_copy_only=False) for text in block.columns]
    sizes = np.where(dense, [pc.binary_length(column).to_numpy() for column in block.columns], characters) + _SLACK
    return {
        "empty": characters.min(axis=0) == 0,
        "length": characters.max(axis=0) > cleaning.max_characters,
        "ratio": sizes.max(axis=0) > cleaning.max_ratio * sizes.min(axis=0),
    }


def repeats(hashes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Which pairs are copies. The one that stays is the first of those with the highest weight."""
    order = np.argsort(-weights, kind="stable")
    _, first = np.unique((hashes[:, 0] * _ODD + hashes[:, 1])[order], return_index=True)
    copies = np.ones(len(hashes), bool)
    copies[order[first]] = False
    return copies


def overlaps(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which pairs have a sentence, on either side, that is on either side of one of `others`."""
    sentences = pa.array(others.ravel())
    found = pc.is_in(pa.array(hashes.ravel()), sentences).to_numpy(zero_copy_only=False)
    return found[::2] | found[1::2]


def hold_out(hashes: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` different allowed rows, chosen by their text alone and not by its order or direction."""
    rows = np.flatnonzero(allowed)
    sources, targets = hashes[rows].T
    _, first = np.unique(np.minimum(sources, targets) * _ODD + np.maximum(sources, targets), return_index=True)
    return np.sort(rows[first[:count]])
