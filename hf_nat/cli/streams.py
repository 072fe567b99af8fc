"""Standard input, or a corpus's sources, to standard output, a block at a time."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator

from ..data.lines import read_blocks
from ..errors import InputError

_BLOCK_ROWS = 4096


def add_input_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--data", metavar="SPEC", help="read this corpus's sources instead of standard input")
    parser.add_argument("--split", choices=("train", "validation", "test"), default="test", help="default: test")


def input_blocks(data: str | None, language: str | None, split: str, exact: bool = False) -> Iterator[list[str]]:
    """With `exact`, lines keep their ends and their byte-order marks."""
    if data is None:
        return read_blocks(sys.stdin.buffer, "standard input", exact)  # type: ignore[arg-type]
    if language is None:
        raise InputError("The model does not name its source language, so --data needs --source-lang")
    from ..data.corpus import read_sources

    blocks = read_sources(data, language, split).iter(_BLOCK_ROWS)
    return ([line + "\n" * exact for line in block["source"]] for block in blocks)


def write_blocks(blocks: Iterable[list[str]], exact: bool = False) -> None:
    """Write each block as soon as it is there. With `exact`, its lines have their own ends."""
    from tqdm import tqdm

    # A counter would get in the way of typing, or of results on the same terminal.
    quiet = sys.stdin.isatty() or sys.stdout.isatty() or not sys.stderr.isatty()
    with tqdm(unit=" lines", disable=quiet) as progress:
        for block in blocks:
            sys.stdout.buffer.write("".join(line if exact else f"{line}\n" for line in block).encode())
            sys.stdout.buffer.flush()
            progress.update(len(block))
