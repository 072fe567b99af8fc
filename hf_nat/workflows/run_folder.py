"""A run's output folder: what is kept while it trains, and when it may be written to."""

import json
import shutil
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import share_weights, write_atomically
from .recipe import flag

SUMMARY = "training.json"
TEACHER = "teacher"
_FORMAT_VERSION = 3
_WORK = "unfinished"
_RECORD = "run.json"
_RESUMABLE = "resumable"


class RunFolder:
    """Checkpoints live in `unfinished/`, which goes once the model is saved."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.work = self.path / _WORK

    def check_free(self) -> None:
        """Refuse a folder that holds anything but an unfinished run of this release."""
        unfinished = self.work.is_dir() and not (self.path / SUMMARY).exists()
        if self.path.exists() and not unfinished and any(self.path.iterdir()):
            found = "a finished model" if (self.path / "config.json").exists() else "other files"
            raise InputError(f"{self.path} already holds {found}. Choose another --output-dir, or delete this one")
        resumable = any(self.work.glob(f"*/*/{_RESUMABLE}"))
        if resumable and json.loads((self.work / _RECORD).read_text())["format_version"] != _FORMAT_VERSION:
            newest = self.last_checkpoint("finetune") or self.last_checkpoint("pretrain")
            raise InputError(
                f"{self.path} holds an unfinished run of another release of hf-nat. "
                f"Finish it with that release, or go on in a new folder with --init-from {newest}"
            )

    def begin(self, identity: dict[str, Any]) -> None:
        """Start a run, or make sure that the one to resume has the same settings and data."""
        record = self.work / _RECORD
        if not any(self.work.glob(f"*/*/{_RESUMABLE}")):
            write_atomically(record, json.dumps(identity | {"format_version": _FORMAT_VERSION}))
            return
        self._check_same(json.loads(record.read_text()), identity)

    def has_finished(self, name: str, identity: dict[str, Any]) -> bool:
        """Whether this run has already trained the model `name` for itself, with the same settings and data."""
        record = self.work / f"{name}.json"
        if finished := (self.work / name / SUMMARY).exists():
            self._check_same(json.loads(record.read_text()), identity)
        else:
            write_atomically(record, json.dumps(identity))
        return finished

    def _check_same(self, earlier: dict[str, Any], identity: dict[str, Any]) -> None:
        if changed := [flag(name) for name in identity if identity[name] != earlier.get(name)]:
            raise InputError(
                f"{self.path} holds an unfinished run with different {', '.join(changed)}. "
                "Repeat its command to resume it, or delete the folder"
            )

    def last_checkpoint(self, stage: str) -> str | None:
        """The stage's newest checkpoint that was written to its end."""
        folders = [marker.parent for marker in self.work.glob(f"{stage}/checkpoint-*/{_RESUMABLE}")]
        return str(max(folders, key=lambda folder: int(folder.name.split("-")[1]))) if folders else None

    def mark_resumable(self, stage: str, step: int) -> None:
        """Record that a checkpoint is whole, and only then drop the older ones."""
        newest = self.work / stage / f"checkpoint-{step}"
        (newest / _RESUMABLE).touch()
        for folder in set(newest.parent.glob("checkpoint-*")) - {newest}:
            (folder / _RESUMABLE).unlink(missing_ok=True)
            shutil.rmtree(folder)

    def finish(self, summary: dict[str, Any]) -> None:
        """Call this once the model is saved. The summary is what marks it as finished."""
        share_weights(self.path)
        if (self.work / TEACHER).exists():
            shutil.copytree(self.work / TEACHER, self.path / TEACHER, dirs_exist_ok=True)
        write_atomically(self.path / SUMMARY, json.dumps(summary, indent=2) + "\n")
        shutil.rmtree(self.work, ignore_errors=True)
