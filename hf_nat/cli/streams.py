"""Standard input to standard output, a block at a time."""

import sys
from collections.abc import Callable, Iterable, Iterator

from ..data.lines import read_blocks


def filter_lines(work: Callable[[Iterator[list[str]]], Iterable[list[str]]], exact: bool = False) -> None:
    """Write each block's results as soon as they are there. With `exact`, lines keep their ends and marks."""
    from tqdm import tqdm

    # A counter would get in the way of typing, or of results on the same terminal.
    quiet = sys.stdin.isatty() or sys.stdout.isatty() or not sys.stderr.isatty()
    with tqdm(unit=" lines", disable=quiet) as progress:
        for block in work(read_blocks(sys.stdin.buffer, "standard input", exact)):  # type: ignore[arg-type]
            sys.stdout.buffer.write("".join(line if exact else f"{line}\n" for line in block).encode())
            sys.stdout.buffer.flush()
            progress.update(len(block))
