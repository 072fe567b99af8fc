"""Which column of a table holds which language."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from .spec import Spec

logger = logging.getLogger(__name__)

_LANGUAGES = """ar ara arabic, bg bul bulgarian, cs ces czech, da dan danish, de deu german deutsch, el ell greek,
en eng english, es spa spanish, et est estonian, fa fas persian, fi fin finnish, fr fra french, he heb hebrew,
hi hin hindi, hu hun hungarian, it ita italian, ja jpn japanese, ko kor korean, nl nld dutch, pl pol polish,
pt por portuguese, ro ron romanian, ru rus russian, sv swe swedish, th tha thai, tr tur turkish, uk ukr ukrainian,
vi vie vietnamese, zh zho cmn chinese"""
_CODES = {name: names.split()[0] for names in _LANGUAGES.split(",") for name in names.split()}
_ROLES = (("source", "src"), ("target", "tgt", "trg"))
_HEADINGS = {*_CODES, *_ROLES[0], *_ROLES[1], "id", "text", "sentence", "translation", "original", "input", "output"}
_SCRIPTS = {
    code: re.compile(f"[{letters}]")
    for codes, letters in {
        "zh": "\u4e00-\u9fff",
        "ja": "\u3040-\u30ff",
        "ko": "\uac00-\ud7af",
        "bg ru uk": "\u0400-\u04ff",
        "ar fa": "\u0600-\u06ff",
        "el": "\u0370-\u03ff",
        "he": "\u0590-\u05ff",
        "hi": "\u0900-\u097f",
        "th": "\u0e00-\u0e7f",
    }.items()
    for code in codes.split()
}


def named_columns(names: Sequence[str], spec: Spec, languages: Sequence[str], place: str) -> list[int]:
    """The column of each language, in a table whose columns have names."""
    found = [_matches(names, spec.column(language)) for language in languages]
    bare = ["".join(part for part in _parts(name) if part not in ("text", "sentence")) for name in names]
    roles = [[index for index, name in enumerate(bare) if name in role] for role in _ROLES]
    if not any(found) and not spec.columns and all(roles):
        found = roles[: len(languages)]
    for language, matches in zip(languages, found, strict=True):
        if len(matches) != 1:
            raise InputError(
                f"{place}: {'more than one' if matches else 'no'} column {spec.column(language)} among the "
                f"{len(names)} columns {', '.join(name.strip() for name in names)}. "
                f"Give its name or number, as in {spec.location},{language}=COLUMN"
            )
    return _distinct([matches[0] for matches in found], place)


def names_of_languages(cells: Sequence[str], spec: Spec, languages: Sequence[str]) -> int:
    """How many of the languages a row names."""
    names = [language if spec.column(language).isdecimal() else spec.column(language) for language in languages]
    return sum(bool(_matches(cells, name)) for name in names)


def is_header(cells: Sequence[str], spec: Spec, languages: Sequence[str]) -> bool:
    """Also true of a header for other languages, which must be refused rather than read as a pair."""
    headings = [any(part in _HEADINGS for part in _parts(cell)) for cell in cells if cell.strip()]
    named = any(not column.isdecimal() for column in spec.columns.values())
    return named or sum(headings) >= min(2, len(cells)) or names_of_languages(cells, spec, languages) > 0


def unnamed_columns(
    rows: Sequence[Sequence[str]], width: int, spec: Spec, languages: Sequence[str], path: Path
) -> list[int]:
    """The columns that the spec numbers, or else the first two, in the order that the text or file name shows."""
    numbers = [str(number) for number in range(1, width + 1)]
    free = [number for number in numbers if number not in spec.columns.values()]
    chosen = [spec.columns.get(language) or (free.pop(0) if free else "2") for language in languages]
    if unknown := [number for number in chosen if number not in numbers]:
        raise InputError(f"{path} has no header and {width} columns, so it has no column {unknown[0]}")
    columns = _distinct([int(number) - 1 for number in chosen], str(path))
    if spec.columns or width == 1:
        return columns

    example = f"{spec.location}," + ",".join(f"{language}=NUMBER" for language in languages)
    sides = [[row[column] for row in rows if len(row) > column] for column in (0, 1)]
    for number, cells in enumerate(sides, 1):
        if not any(character.isalpha() for cell in cells for character in cell):
            raise InputError(f"{path} has no header, and no words in column {number}. Number the columns: {example}")
    if _is_backwards(sides, languages, path):
        columns = [1 - column for column in columns]
    taken = [
        f"{language} is column {column + 1} ({sides[column][0][:40]!r})"
        for language, column in zip(languages, columns, strict=True)
    ]
    logger.warning("%s has no header, so %s. If not, write %s", path, " and ".join(taken), example)
    return columns


def scripts_are_swapped(sides: Sequence[Sequence[str]], languages: Sequence[str]) -> bool | None:
    """Whether a language's own script is on the other side. None where the scripts do not tell."""
    for side, language in enumerate(languages):
        if script := _SCRIPTS.get(_code(language)):
            here, there = (sum(bool(script.search(cell)) for cell in sides[index]) for index in (side, 1 - side))
            if max(here, there) > max(2 * min(here, there), len(sides[0]) / 2):
                return there > here
    return None


def _is_backwards(sides: Sequence[Sequence[str]], languages: Sequence[str], path: Path) -> bool:
    if (swapped := scripts_are_swapped(sides, languages)) is not None:
        return swapped
    codes = [_code(language) for language in languages]
    # The other language's script also tells, when only the source language is known.
    if len(codes) == 1 and codes[0] in _CODES and codes[0] not in _SCRIPTS:
        latin = [sum(bool(re.search("[A-Za-z]", cell)) for cell in cells) for cells in sides]
        if max(latin) > 2 * min(latin):
            return latin[1] > latin[0]
    named = [_CODES.get(part, part) for part in re.split(r"[\W_]+", path.name.casefold())]
    named = [code for code in named if code in codes or code in _CODES]
    return len(named) == 2 and named[::-1][: len(codes)] == codes


def _matches(names: Sequence[str], wanted: str) -> list[int]:
    """The columns called `wanted`, or failing that `English`, `en-US` or `text_en` for `en`, or with that number."""
    if wanted.isdecimal():
        return [int(wanted) - 1] if 1 <= int(wanted) <= len(names) else []
    code = _CODES.get(_fold(wanted), _fold(wanted))
    return [index for index, name in enumerate(names) if _fold(name) == _fold(wanted)] or [
        index for index, name in enumerate(names) if code in [_CODES.get(part, part) for part in _parts(name)]
    ]


def _distinct(columns: list[int], place: str) -> list[int]:
    if len(set(columns)) < len(columns):
        raise InputError(f"{place}: both languages would be column {columns[0] + 1}")
    return columns


def _fold(name: str) -> str:
    return " ".join(name.casefold().split())


def _parts(name: str) -> list[str]:
    """The words of a name such as `text_en` or `English text`. A sentence has none."""
    name = re.sub(r" ?\(\w+\)$", "", _fold(name))
    words = re.split(r"[-_. ]", name)
    return words if _HEADINGS.issuperset(words) or re.fullmatch(r"\w+([-_.]\w+)*", name) else []


def _code(language: str) -> str:
    first = re.split(r"[-_]", _fold(language))[0]
    return _CODES.get(first, first)
