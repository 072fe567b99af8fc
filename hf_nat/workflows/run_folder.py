"""A run's output folder: what is kept while it trains, and when it may be written to."""

import json
import shutil
from pathlib import Path
from typing import Any

from ..errors import InputError
from .recipe import flag

SUMMARY = "training.json"
_FORMAT_VERSION = 1
_WORK = "unfinished"
_RESUMABLE = "resumable"


class RunFolder:
    """Checkpoints live in `unfinished/`, which goes once the model is saved."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.work = self.path / _WORK

    def check_free(self) -> None:
        """Refuse a folder that holds anything but an unfinished run."""
        if self.path.exists() and not self.work.is_dir() and any(self.path.iterdir()):
            found = "a finished model" if (self.path / "config.json").exists() else "other files"
            raise InputError(f"{self.path} already holds {found}. Choose another --output-dir, or delete this one")

    def begin(self, identity: dict[str, Any]) -> None:
        """Start a run, or make sure that the one to resume has the same settings and data."""
        record = self.work / "run.json"
        if not any(self.work.glob(f"*/*/{_RESUMABLE}")):
            self.work.mkdir(parents=True, exist_ok=True)
            record.write_text(json.dumps(identity | {"format_version": _FORMAT_VERSION}))
            return
        earlier = json.loads(record.read_text())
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
            shutil.rmtree(folder)

    def finish(self, model: Any, tokenizer: Any, summary: dict[str, Any]) -> None:
        model.save_pretrained(self.path)
        tokenizer.save_pretrained(self.path)
        (self.path / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n")
        for weights in self.path.glob("*.safetensors"):  # written for their owner only, whatever the umask
            shutil.copymode(self.path / SUMMARY, weights)
        shutil.rmtree(self.work)
