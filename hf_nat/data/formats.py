"""Files of every format, as Arrow blocks with a `source` and perhaps a `target` column."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..errors import InputError
from .columns import named_columns
from .delimited import delimited_rows, is_tab_separated
from .lines import stream_lines
from .spec import Spec
from .store import BLOCK_ROWS, SIDES

Blocks = Iterator[pa.RecordBatch]

TABLE_SUFFIXES = (".tsv", ".tab", ".csv", ".jsonl", ".ndjson", ".json", ".parquet", ".arrow", ".txt")
_BLOCK_CHARACTERS = 2**23
_BREAKS = r"\x00\t-\r\x{85}\x{2028}\x{2029}"
_HEAD = 1000  # the JSON objects whose keys are taken for the columns


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def file_blocks(path: Path, spec: Spec, languages: Sequence[str]) -> Blocks:
    """One table, or plain text if only one language is wanted."""
    suffix = suffix_of(path)
    if suffix in (".parquet", ".arrow"):
        return _arrow_file_blocks(path, spec, languages)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _blocks(_json_rows(path, spec, languages))
    is_one_language = suffix[1:] in (spec.column(language).lower() for language in languages)
    if suffix in (".csv", ".tsv", ".tab") or (not is_one_language and is_tab_separated(path)):
        return _blocks(delimited_rows(path, spec, languages, tabs=suffix != ".csv"))
    if len(languages) == 1:
        return text_blocks([path])
    raise InputError(
        f"{path} has no tabs between two languages, and is not named .csv, .jsonl or .parquet. "
        f"For one file in each language, give the shared start of their names: corpus for corpus.{languages[0]} "
        f"and corpus.{languages[1]}"
    )


def text_blocks(paths: Sequence[Path]) -> Blocks:
    """One file for each language, with one sentence on each line."""
    return _blocks(_aligned_lines(paths))


def table_blocks(tables: Iterable[pa.Table], spec: Spec, languages: Sequence[str], place: str) -> Blocks:
    """Arrow tables with flat columns, or with the languages inside a `translation` column."""
    for table in tables:
        flat = table.flatten()
        names = [name.removeprefix("translation.") for name in flat.column_names]
        columns = []
        for index in named_columns(names, spec, languages, place):
            try:
                column = flat.column(index).cast(pa.string()).combine_chunks()
                column.validate(full=True)
            except pa.ArrowException as error:
                raise InputError(f"{place}: column {names[index]} does not hold UTF-8 text: {error}") from None
            columns.append(column)
        yield _block(columns)


def _arrow_file_blocks(path: Path, spec: Spec, languages: Sequence[str]) -> Blocks:
    try:
        with pa.input_stream(path) as stream:
            if suffix_of(path) == ".arrow":
                batches = pa.ipc.open_stream(stream)
            else:
                seekable = stream if stream.seekable() else pa.BufferReader(stream.read_buffer())
                batches = pq.ParquetFile(seekable, pre_buffer=False).iter_batches(BLOCK_ROWS)
            yield from table_blocks((pa.table(batch) for batch in batches), spec, languages, str(path))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as {suffix_of(path)[1:].title()}: {error}") from None


def _aligned_lines(paths: Sequence[Path]) -> Iterator[Sequence[str]]:
    rows = zip_longest(*map(stream_lines, paths))
    for shared, row in enumerate(rows):
        if None not in row:
            yield row
        # Blank lines at the end of one file misalign nothing.
        elif any(line and line.strip() for rest in chain([row], rows) for line in rest):
            counts = [sum(1 for _ in stream_lines(path)) for path in paths]
            raise InputError(
                f"{paths[0]} has {counts[0]:,} lines but {paths[1]} has {counts[1]:,}, "
                f"so line {shared + 1:,} has no partner. Each line must translate the same line of the other file"
            )


def _json_rows(path: Path, spec: Spec, languages: Sequence[str]) -> Iterator[list[str]]:
    head = list(islice(_json_objects(path), _HEAD))
    if not head:
        return
    names = list(dict.fromkeys(name for _, record in head for name in record))
    keys = [names[index] for index in named_columns(names, spec, languages, f"{path}, line {head[0][0]}")]
    for number, record in _json_objects(path):
        row = []
        for key in keys:
            value = record.get(key)
            if isinstance(value, list | dict):
                raise InputError(f"{path}, line {number}: {key} must hold one text, not a list or an object")
            text = "" if value is None else value if isinstance(value, str) else json.dumps(value)
            try:
                text.encode()
            except UnicodeEncodeError:
                raise InputError(f"{path}, line {number}: {key} holds half of a \\u surrogate pair") from None
            row.append(text)
        yield row


def _json_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    # Numbers stay as they were typed, and NaN is how pandas writes an empty cell.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None, strict=False)
    for number, line in enumerate(stream_lines(path), 1):
        if not line.strip():
            continue
        try:
            record = decoder.decode(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise InputError(f"{path}, line {number}: not JSON ({cause}). Put one whole object on each line") from None
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}: not a JSON object. Put one object on each line")
        if isinstance(record.get("translation"), dict):
            record |= record.pop("translation")
        yield number, record


def _blocks(rows: Iterator[Sequence[str]]) -> Blocks:
    """Bounded in characters too, for files with a whole document on each line."""
    while True:
        block: list[Sequence[str]] = []
        size = 0
        while len(block) < BLOCK_ROWS and size < _BLOCK_CHARACTERS and (more := list(islice(rows, 100))):
            block += more
            size += sum(map(len, chain.from_iterable(more)))
        if not block:
            return
        yield _block([pa.array([row[side] for row in block], pa.string()) for side in range(len(block[0]))])


def _block(columns: Sequence[pa.Array]) -> pa.RecordBatch:
    """Whatever the format, a sentence comes out on one line, with single spaces."""
    spaced = (
        pc.replace_substring_regex(column.fill_null(""), f"[ {_BREAKS}]{{2,}}|[{_BREAKS}]", " ") for column in columns
    )
    return pa.record_batch([pc.utf8_trim_whitespace(column) for column in spaced], names=SIDES[: len(columns)])
