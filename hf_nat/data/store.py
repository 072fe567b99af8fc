"""Text on disk rather than in memory, and hashes of it."""

import hashlib
import mmap
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

if TYPE_CHECKING:
    from datasets import Dataset

SIDES = ("source", "target")
BLOCK_ROWS = 30_000


def write_blocks(stream: IO[bytes], blocks: Iterable[pa.RecordBatch], names: Sequence[str] = SIDES) -> None:
    """Write the Arrow stream that `Dataset.from_file` opens."""
    with pa.ipc.new_stream(stream, pa.schema([(name, pa.string()) for name in names])) as writer:
        for block in blocks:
            if len(block):
                writer.write_batch(block.rename_columns(names))
    stream.flush()


def mapped_dataset(blocks: Iterable[pa.RecordBatch], names: Sequence[str] = SIDES) -> "Dataset":
    """A data set in a file with no name, which cannot go stale and is gone with the process, even a killed one."""
    digest = hashlib.sha256()

    def hashed() -> Iterator[pa.RecordBatch]:
        for block in blocks:
            digest.update(row_hashes(block).tobytes())
            yield block

    with tempfile.TemporaryFile() as file:
        write_blocks(file, hashed(), names)
        return open_dataset(file, names, digest.hexdigest())


def open_dataset(file: IO[bytes], names: Sequence[str], fingerprint: str) -> "Dataset":
    """Map an Arrow stream into memory. Unlike `Dataset.from_file`, a later `map` writes no cache files beside it."""
    from datasets import Dataset  # takes a second, which those who only want `Pair` should not pay

    buffer = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return Dataset(pa.ipc.open_stream(buffer).read_all().rename_columns(names), fingerprint=fingerprint)


def blocks_of(dataset: "Dataset") -> Iterator[pa.RecordBatch]:
    for table in dataset.with_format("arrow").iter(BLOCK_ROWS):
        yield from table.combine_chunks().to_batches()


def content_hash(dataset: "Dataset") -> str:
    """The same for the same rows in the same order, whatever format they were read from."""
    return dataset._fingerprint  # set by `mapped_dataset`


def row_hashes(block: pa.RecordBatch) -> np.ndarray:
    """A 64-bit hash of each cell: [rows, columns]."""
    cells = (column.cast(pa.binary()).to_pylist() for column in block.columns)
    return np.stack([np.fromiter(map(xxh3_64_intdigest, texts), "<u8", len(block)) for texts in cells], axis=1)
