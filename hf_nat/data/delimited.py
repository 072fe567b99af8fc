"""CSV and TSV, as programs, spreadsheets and people write them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..errors import InputError
from .columns import is_header, named_columns, names_of_languages, unnamed_columns
from .lines import stream_lines
from .spec import Spec

Record = tuple[int, list[str]]  # the line on which it starts, and its cells

_HEAD = 200  # the rows from which the layout is told
_TITLE_ROWS = 10  # at most, above the header
_CELL = r'(?:"(?:[^"]|"")*+"|[^"\t]*+)'
_QUOTED_LINE = re.compile(rf"{_CELL}(?:\t{_CELL})*+")
_QUOTED_HEADER = re.compile(r'"[\w-]*"(?:\t"[\w-]+")+')


def delimited_rows(path: Path, spec: Spec, languages: Sequence[str], tabs: bool) -> Iterator[list[str]]:
    """The cells of `languages` in each row that is not blank."""
    delimiter = "\t" if tabs else _delimiter(path)
    quotes = spec.quotes if spec.quotes is not None else not tabs or _quotes_cells(path)
    head = list(islice(_records(path, delimiter, quotes), _HEAD))
    if not head:
        return
    if header := _header(head, spec, languages):
        start, names = header
        try:
            width, columns = len(names), named_columns(names, spec, languages, f"{path}, line {start}")
        except InputError as error:
            raise InputError(f"{error}. If that line is no header, write {spec.location},header=no") from None
    else:
        rows = [cells for _, cells in head]
        start, names, width = 0, [], _usual(map(len, rows))
        if width < len(languages):
            separator = "tabs" if tabs else "commas, semicolons or tabs"
            raise InputError(f"{path}, line {head[0][0]}: has one column. Separate the languages with {separator}")
        columns = unnamed_columns(rows, width, spec, languages, path)

    needed = max(columns) + 1
    for number, cells in _records(path, delimiter, quotes):
        if number <= start or cells == names:  # files joined with `cat` repeat their header
            continue
        if len(cells) != width and (len(cells) < needed or "".join(cells[width:]).strip()):
            raise InputError(
                f"{path}, line {number}: has {len(cells)} cells, not {width}, so the languages cannot be told apart. "
                f"Give every row its {width} cells, and put a cell that holds {delimiter!r} or a line break in quotes"
            )
        yield [cells[column] for column in columns]


def is_tab_separated(path: Path) -> bool:
    lines = _first_lines(path)
    return sum("\t" in line for line in lines) > len(lines) / 2


def _header(head: list[Record], spec: Spec, languages: Sequence[str]) -> Record | None:
    if spec.header is False:
        return None
    for index, record in enumerate(head[:_TITLE_ROWS]):
        cells = record[1]
        filled = sum(bool(cell.strip()) for cell in cells)
        # A title, such as a spreadsheet has above its header, fills one cell.
        if filled > 1 or (len(cells) == 1 and not index and _usual(len(row) for _, row in head) == 1):
            if spec.header or is_header(cells, spec, languages):
                return record
            break
    below = (record for record in head[:_TITLE_ROWS] if names_of_languages(record[1], spec, languages) == 2)
    return next(below, None)


def _records(path: Path, delimiter: str, quotes: bool) -> Iterator[Record]:
    if not quotes:
        for number, line in enumerate(stream_lines(path), 1):
            if line.replace(delimiter, "").strip():
                yield number, line.split(delimiter)
        return
    # The csv module would end a row at a lone CR.
    lines = (line.replace("\r", " ").rstrip(" ") + "\n" for line in stream_lines(path))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: a cell is too long, or opens a quote and does not end with one ({error}). "
            f"If quotes are ordinary text in this file, write {path},quotes=no"
        ) from None


def _delimiter(path: Path) -> str:
    """The one that gives the most rows the same number of cells. In a tie, the one that is rarer in sentences."""
    lines = [line.replace("\r", " ") for line in _first_lines(path)]

    def even_rows(delimiter: str) -> int:
        widths: list[int] = []
        with suppress(csv.Error):  # reported with its line when the file is read
            widths.extend(map(len, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
        # The first row is a header or a title more often than not, and then holds no stray comma.
        return max((widths.count(width) + (width == widths[0]) for width in set(widths) - {1}), default=0)

    best = max("\t|;,", key=even_rows)
    return best if even_rows(best) else ","


def _quotes_cells(path: Path) -> bool:
    """Whether a TSV file quotes cells as a spreadsheet does. In most, such as Tatoeba's, a quote is just text."""
    lines = _first_lines(path)
    if lines and _QUOTED_HEADER.fullmatch(lines[0]):
        return True
    tabs = _usual(line.count("\t") for line in lines)
    needed, everywhere = False, True
    for line in filter(str.strip, stream_lines(path)):
        if '"' not in line:
            everywhere = False
        elif line.count('"') % 2:  # a cell with a line break, if that leaves a line short of cells
            needed |= line.count("\t") < tabs
            everywhere = False
        elif _QUOTED_LINE.fullmatch(line):
            needed |= '""' in line or "\r" in line or line.count("\t") > tabs
        else:
            return False
    return needed or everywhere


def _first_lines(path: Path) -> list[str]:
    return list(islice(filter(str.strip, stream_lines(path)), _HEAD))


def _usual(counts: Iterable[int]) -> int:
    return next((count for count, _ in Counter(counts).most_common(1)), 0)
