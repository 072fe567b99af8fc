"""The file that marks a prepared folder and says what is in it."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError

MANIFEST = "prepared.json"
WEIGHTS = "weights.npy"
_FORMAT_VERSION = 1
DISTILLATION = "distillation.json"  # the record of a distilled corpus


def is_prepared(spec: str | Path) -> bool:
    """Whether `spec` is just a prepared folder. With options after it, it is text to be prepared again."""
    return (Path(spec).expanduser() / MANIFEST).is_file()


def write_manifest(folder: Path, facts: dict[str, Any]) -> None:
    sizes = {file.name: file.stat().st_size for file in sorted(folder.iterdir())}
    text = json.dumps({"format_version": _FORMAT_VERSION, **facts, "files": sizes}, indent=2)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def read_manifest(folder: Path, check_files: bool = True) -> dict[str, Any]:
    if not is_prepared(folder):
        raise InputError(f"{folder} has no {MANIFEST}, so `hf-nat prepare` did not write it")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if (version := manifest["format_version"]) == _FORMAT_VERSION:
            sizes = dict(manifest["files"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST} is damaged ({error!r}). Prepare the corpus again") from None
    if version != _FORMAT_VERSION:
        raise InputError(f"{folder} has format {version}, but this hf-nat reads {_FORMAT_VERSION}. Upgrade hf-nat")
    for name, size in sizes.items() if check_files else ():
        if not (folder / name).is_file() or (folder / name).stat().st_size != size:
            raise InputError(f"{folder / name} is missing or has changed since it was prepared. Prepare it again")
    return manifest


def stored_weights(folder: Path) -> np.ndarray | None:
    """The weight of each row of a prepared corpus, or of one that was distilled from it."""
    found = is_prepared(folder) or (folder / DISTILLATION).is_file() and (folder / WEIGHTS).is_file()
    return np.load(folder / WEIGHTS, mmap_mode="r") if found else None
