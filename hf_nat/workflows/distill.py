"""Sequence-level distillation: a corpus with a teacher's translations for its targets."""

import io
import json
import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from tqdm import tqdm

from ..data.corpus import Pair, read_pairs, read_sources
from ..data.manifest import DISTILLATION, WEIGHTS, stored_weights
from ..data.spec import Spec
from ..data.splits import Splits
from ..data.store import content_hash
from ..errors import InputError
from ..files import write_atomically
from ..translation.batches import usable_cores
from ..translation.checkpoint import model_folder, read_json
from .teacher import FAULTS, Teacher, TeacherSettings, open_teacher, teacher_digest

logger = logging.getLogger(__name__)

_FORMAT_VERSION = 1


def distill(
    teacher: str | Path,
    output_dir: str | Path,
    source_lang: str,
    target_lang: str,
    data: Sequence[str] = (),
    monolingual: Sequence[str] = (),
    *,
    prefix: str | None = None,
    source_code: str | None = None,
    target_code: str | None = None,
    num_beams: int = 4,
    shard_size: int = 5000,
    runtime: str = "auto",
    device: str | None = None,
    weighted: bool = False,
) -> dict[str, int] | None:
    """Translate every row of `data` and then of `monolingual`, in order, into Parquet shards that `--data` reads.

    Under `accelerate launch` each process takes its share of the shards. Run it again to resume. Once every shard is
    written, it returns the number of rows and of each fault. `weighted` says that the caller applies the weights.
    """
    folder, languages = Path(output_dir).expanduser(), (source_lang, target_lang)
    if not data and not monolingual:
        raise InputError("Give --data, --monolingual or both")
    if num_beams < 1 or shard_size < 1:
        raise InputError(f"--num-beams and --shard-size must be at least 1, got {num_beams} and {shard_size}")
    if not weighted and any(Spec.parse(spec, languages).weight != 1 for spec in (*data, *monolingual)):
        raise InputError("Distillation writes each row once. Distil that part alone, and give its weight in training")
    parts = [read_pairs(spec, *languages) for spec in data] + [read_sources(spec, source_lang) for spec in monolingual]
    rows = pa.concat_tables([part.data.table for part in parts], promote_options="default")
    settings = TeacherSettings(source_code or source_lang, target_code or target_lang, prefix, num_beams)
    identity = asdict(settings) | {
        "teacher": teacher_digest(model_folder(teacher)),
        "corpus": [content_hash(part) for part in parts],
        "languages": list(languages),
        "shard_size": shard_size,
    }
    _check_resumable(folder, identity)

    count = -(-len(rows) // shard_size)
    shards = [folder / f"train-{index:05d}-of-{count:05d}.parquet" for index in range(count)]
    rank, processes = (int(os.environ.get(name, default)) for name, default in (("RANK", 0), ("WORLD_SIZE", 1)))
    if mine := [index for index in range(rank, count, processes) if not shards[index].exists()]:
        threads = max(1, usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
        model = open_teacher(teacher, settings, runtime, _device(device), threads)
        if not rank:
            logger.info("Translating %d rows on %s, in %d processes", len(rows), model.runtime, processes)
        write_atomically(folder / DISTILLATION, json.dumps(identity | {"format_version": _FORMAT_VERSION}, indent=2))
        if not rank:
            _copy_held_out_splits(data, folder, languages)
            _copy_weights([Spec.parse(spec, languages).path for spec in data], list(map(len, parts)), folder)
        for index in tqdm(mine, "distilling", unit=" shards", disable=bool(rank)):
            _write_shard(model, rows.slice(index * shard_size, shard_size), shards[index], languages)
    if not all(shard.exists() for shard in shards):
        return None  # the last process to finish reports
    faults = [json.loads(parquet.read_schema(shard).metadata[b"faults"]) for shard in shards]
    return {"rows": len(rows)} | {fault: sum(found.get(fault, 0) for found in faults) for fault in FAULTS}


def write_split(prefix: Path, pairs: Sequence[Pair], *languages: str) -> None:
    for side, language in enumerate(languages):
        write_atomically(Path(f"{prefix}.{language}"), "".join(f"{pair[side]}\n" for pair in pairs))


def _device(wanted: str | None) -> str:
    """Under a launcher, "cuda" is this process's own GPU."""
    return f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if wanted == "cuda" else wanted or "cpu"


def _check_resumable(folder: Path, identity: dict[str, Any]) -> None:
    # Listed before the record is looked for, since another process may be writing it now.
    others = sorted(path.name for path in folder.iterdir() if path.name[0] != ".") if folder.exists() else []
    if not (folder / DISTILLATION).exists():
        if others:
            raise InputError(f"{folder} already holds other files, such as {others[0]}. Choose another --output-dir")
        return
    earlier = read_json(folder / DISTILLATION)
    if earlier.get("format_version", 0) > _FORMAT_VERSION:
        raise InputError(f"{folder} was written by a later hf-nat. Upgrade hf-nat")
    if changed := [name.replace("_", " ") for name in identity if identity[name] != earlier.get(name)]:
        raise InputError(
            f"{folder} was distilled with another {', '.join(changed)}. "
            "Repeat its command to resume it, or choose another --output-dir"
        )


def _copy_held_out_splits(data: Sequence[str], folder: Path, languages: Pair) -> None:
    """With their own references, so that a student is validated against people and not against its teacher."""
    for split, name in (("validation", "val"), ("test", "test")):
        blocks = [block for spec in data for block in Splits(spec, languages).find(split) or ()]
        if pairs := [pair for block in blocks for pair in zip(*block.to_pydict().values(), strict=True)]:
            write_split(folder / name, pairs, *languages)


def _copy_weights(places: list[Path], sizes: list[int], folder: Path) -> None:
    """Those of any prepared corpus among the first parts, which are at `places`."""
    weights = [np.ones(size, "<f4") for size in sizes]
    for index, place in enumerate(places):
        if (stored := stored_weights(place)) is not None:
            weights[index] = stored
    if any((part != 1).any() for part in weights):
        np.save(stream := io.BytesIO(), np.concatenate(weights))
        write_atomically(folder / WEIGHTS, stream.getvalue())


def _write_shard(teacher: Teacher, rows: pa.Table, path: Path, languages: Pair) -> None:
    """Where the teacher fails, a row keeps its original target, or has an empty one, which training drops."""
    sources = rows["source"].to_pylist()
    originals = rows["target"].to_pylist() if "target" in rows.column_names else [None] * len(rows)
    results = teacher.translate(sources)
    targets = [text or original or "" for (text, _), original in zip(results, originals, strict=True)]
    faults = json.dumps(Counter(fault for _, fault in results if fault))
    stream = pa.BufferOutputStream()
    parquet.write_table(pa.table([sources, targets], names=languages, metadata={"faults": faults}), stream)
    write_atomically(path, stream.getvalue().to_pybytes())
