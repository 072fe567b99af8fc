"""How well noisy text was repaired."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass

from rapidfuzz.distance import Indel, Levenshtein

from ..errors import InputError
from .words import words


@dataclass(frozen=True)
class EditScores:
    """All but `mean_rounds` are percentages. An edit is the deletion or the insertion of one word."""

    precision: float  # of the edits made, those that were needed; 100 if none was made
    recall: float  # of the edits needed, those that were made; 100 if none was needed
    f1: float
    errors_removed: float  # net, so it is negative if the text got worse
    clean_changed: float  # of the lines that needed no edit, those that got one
    mean_rounds: float | None  # over all lines


def word_errors(texts: Sequence[str], clean: Sequence[str]) -> int:
    """The fewest words to delete, insert or replace to make the texts clean."""
    _check_aligned(texts=texts, clean=clean)
    return sum(Levenshtein.distance(words(text), words(goal)) for text, goal in zip(texts, clean, strict=True))


def edit_scores(
    noisy: Sequence[str], corrected: Sequence[str], clean: Sequence[str], rounds: Sequence[int] | None = None
) -> EditScores:
    """Compare the shortest script of edits from `noisy` to `corrected` with that from `noisy` to `clean`."""
    _check_aligned(noisy=noisy, corrected=corrected, clean=clean, **({} if rounds is None else {"rounds": rounds}))
    made = needed = left = errors_before = errors_after = clean_lines = clean_changed = 0
    for lines in zip(noisy, corrected, clean, strict=True):
        before, after, goal = map(words, lines)
        made += Indel.distance(before, after)
        needed += Indel.distance(before, goal)
        left += Indel.distance(after, goal)
        errors_before += Levenshtein.distance(before, goal)
        errors_after += Levenshtein.distance(after, goal)
        clean_lines += before == goal
        clean_changed += before == goal != after
    # A right edit leaves one fewer to make and a wrong one leaves one more: left = needed - right + (made - right).
    # Counting them this way needs no choice among equally short scripts.
    right = (made + needed - left) / 2
    return EditScores(
        precision=100 * right / made if made else 100.0,
        recall=100 * right / needed if needed else 100.0,
        f1=200 * right / (made + needed) if made + needed else 100.0,
        errors_removed=100 * (errors_before - errors_after) / max(1, errors_before),
        clean_changed=100 * clean_changed / max(1, clean_lines),
        mean_rounds=None if rounds is None else sum(rounds) / max(1, len(rounds)),
    )


def _check_aligned(**lists: Sized) -> None:
    if any(isinstance(lines, str) for lines in lists.values()):
        raise TypeError("Pass lists of lines, not one string")
    if len({len(lines) for lines in lists.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(lines):,}" for name, lines in lists.items())
        raise InputError(f"The numbers of lines differ: {sizes}")
