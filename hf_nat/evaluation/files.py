"""Reading the files that are scored, so that none is misaligned in silence."""

import json
import logging
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..data.lines import read_lines
from ..errors import InputError
from .syntax import NO_TREE, Levels, syntactic_levels
from .words import words

logger = logging.getLogger(__name__)

MAX_FILE_BYTES = 2**30
MAX_LINE_CHARACTERS = 100_000  # the time for an edit distance grows with the square of this


def read_sentences(path: Path) -> list[str]:
    return _checked(_read(path), path)


def align(files: Mapping[str, list[str]]) -> int:
    """Check that the named files have a line for each sentence, and count those. Blank lines at the end are spare."""
    ends = {name: _text_end(lines) for name, lines in files.items()}
    longest = max(ends, key=ends.__getitem__)
    if not (size := ends[longest]):
        raise InputError(f"There is no text to score in {' or '.join(files)}")
    for name, lines in files.items():
        if len(lines) < size:
            raise InputError(
                f"{longest} has {size:,} lines but {name} has {len(lines):,}, so line {len(lines) + 1:,} has no "
                "partner. Each file needs one line for each sentence, in the same order"
            )
    has_text = [any(line.strip() for line in group) for group in zip(*files.values(), strict=False)]
    for name, lines in files.items():  # a stray blank line shifts all that follows, and the counts may still agree
        if holes := [row + 1 for row in range(size) if has_text[row] and not lines[row].strip()]:
            logger.warning("%r, line %d: blank where another file has text (%d such)", name, holes[0], len(holes))
    return size


def warn_of_mixed_unicode(files: Mapping[str, list[str]]) -> None:
    """The text is scored as it is, so that the score is sacreBLEU's, but the cause of a low one is named."""
    for name, lines in files.items():
        odd = [number for number, line in enumerate(lines, 1) if not unicodedata.is_normalized("NFC", line)]
        if odd:
            logger.warning(
                "%r, line %d: not in Unicode's composed form, NFC (%d such). "
                "A letter with a separate accent does not match the same letter written as one character",
                *(name, odd[0], len(odd)),
            )


def read_parses(path: Path, sentences: Sequence[str]) -> list[Levels]:
    """The tree of each sentence. A parser may have skipped the blank ones."""
    trees = list(syntactic_levels(_read(path), str(path)))
    if len(trees) == len(sentences):
        return trees
    if len(trees) != sum(bool(sentence.strip()) for sentence in sentences):
        raise InputError(
            f"{path} has {len(trees):,} trees for {len(sentences):,} sentences. Make the parser write one a line"
        )
    rest = iter(trees)
    return [next(rest) if sentence.strip() else NO_TREE for sentence in sentences]


def read_corrections(path: Path, noisy: Sequence[str]) -> tuple[list[str], list[int] | None]:
    """The output of `hf-nat correct` for the lines `noisy`: the texts and, if it is JSON Lines, the rounds of each."""
    lines = _read(path)
    records = [_record(line) for line in lines[: _text_end(lines)]]
    if not any(records):
        return _checked(lines, path), None
    texts, rounds = [], []
    for index, record in enumerate(records):
        if record is None:
            raise InputError(f'{path}, line {index + 1}: is not a JSON object with a "text" and a list of "rounds"')
        if "source" in record and index < len(noisy) and words(str(record["source"])) != words(noisy[index]):
            raise InputError(f'{path}, line {index + 1}: its "source" is not that line of the noisy file')
        texts.append(record["text"])
        rounds.append(len(record.get("rounds", [])))
    return _checked(texts, path), rounds


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line) if line.lstrip().startswith("{") else {}
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record.get("text"), str) and isinstance(record.get("rounds", []), list) else None


def _read(path: Path) -> list[str]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes for a file to score")
    return read_lines(path)


def _checked(lines: list[str], path: Path) -> list[str]:
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(f"{path}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
    return lines


def _text_end(lines: Sequence[str]) -> int:
    return next((number for number in range(len(lines), 0, -1) if lines[number - 1].strip()), 0)
