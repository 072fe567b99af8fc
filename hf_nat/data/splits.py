"""From a spec to the files of its training, validation and test splits."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from ..errors import InputError
from .formats import TABLE_SUFFIXES, Blocks, file_blocks, suffix_of, text_blocks
from .hub import WMT, HubDataset
from .manifest import is_prepared, read_manifest
from .spec import Spec

SPLIT_NAMES = {"train": ("train",), "validation": ("val", "valid", "validation", "dev"), "test": ("test",)}
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_SHARD = r"-\d+(?:-of-(\d+))?(?:-[0-9a-f]+)?"


class Splits:
    """What a spec names. A single file, or one file for each language, is only a training split."""

    def __init__(self, text: str | Path, languages: Sequence[str]) -> None:
        if len(set(languages)) < len(languages):
            raise InputError(f"--source-lang and --target-lang are both {languages[0]}")
        for language in languages:
            if not re.fullmatch(r"[^/\\]+", language):
                raise InputError(f"{language!r} cannot be a language, since it cannot end a file name")
        self.spec = spec = Spec.parse(text, languages)
        self.languages = languages
        self._hub: HubDataset | None = None
        path = spec.path
        self._is_prefix = not path.is_file() and any(file.is_file() for file in self._texts(path))
        self._is_single = self._is_prefix or path.is_file()
        if self._is_single:
            return
        if is_prepared(path):
            read_manifest(path)  # refuses a newer or damaged one
        elif path.is_dir():
            has_files = any(self._folder(split) is not None for split in SPLIT_NAMES)
            if not has_files and any(chain(path.glob("*/*.parquet"), path.glob("*/*.jsonl*"), path.glob("*/*.csv"))):
                self._hub = HubDataset(spec, languages)
        elif spec.location in WMT or (HUB_ID.fullmatch(spec.location) and suffix_of(path) not in TABLE_SUFFIXES):
            self._hub = HubDataset(spec, languages)
        else:
            raise self._missing(path if suffix_of(path) in TABLE_SUFFIXES else self._texts(path)[0])

    def find(self, split: str) -> Blocks | None:
        """The rows of a split, if there is one."""
        if self._is_single:
            return self.read(split) if split == "train" else None
        if self._hub:
            name = next((name for name in SPLIT_NAMES[split] if name in self._hub.splits), None)
            return self._hub.blocks(name) if name else None
        return self._folder(split)

    def read(self, split: str) -> Blocks:
        """The rows of a split that must be there. A single file stands for any split."""
        if split not in SPLIT_NAMES:
            raise InputError(f"The split must be one of {', '.join(SPLIT_NAMES)}, got {split!r}")
        path = self.spec.path
        if self._is_single:
            return self._read_texts(path) if self._is_prefix else file_blocks(path, self.spec, self.languages)
        if (blocks := self.find(split)) is not None:
            return blocks
        if self._hub:
            raise InputError(f"{self.spec.location} has no {split} split, only {', '.join(self._hub.splits)}")
        if split == "test" and len(names := self._test_names()) > 1:
            raise InputError(f"{path} has the test sets {', '.join(names)}. Name one, as in {path / names[0]}")
        missing = [file for file in self._texts(path / SPLIT_NAMES[split][0]) if not file.is_file()]
        raise self._missing(missing[0])

    def _folder(self, split: str) -> Blocks | None:
        folder = self.spec.path
        names = SPLIT_NAMES[split]
        if split == "test" and len(found := self._test_names()) == 1:
            names = (found[0],)
        for name in names:
            texts = [file.is_file() for file in self._texts(folder / name)]
            if all(texts):
                return self._read_texts(folder / name)
            if tables := self._tables(name):
                return chain.from_iterable(file_blocks(table, self.spec, self.languages) for table in tables)
            if any(texts) and split != "test":  # a test set often comes without its references
                return self._read_texts(folder / name)
        return None

    def _test_names(self) -> list[str]:
        """Test sets are often named for their year."""
        matches = (re.match(r"(test_?\d*)\.", file.name) for file in self.spec.path.iterdir())
        return sorted({match[1] for match in matches if match})

    def _tables(self, name: str) -> list[Path]:
        """`NAME.FORMAT`, or its shards in the order of their numbers."""
        pattern = re.compile(rf"{name}({_SHARD})?\.\w+(\.gz)?", re.IGNORECASE)
        files = (file for file in self.spec.path.iterdir() if suffix_of(file) in TABLE_SUFFIXES)
        matches = {file: match for file in files if (match := pattern.fullmatch(file.name))}
        tables = sorted(matches, key=lambda file: ([int(digits) for digits in re.findall(r"\d+", file.name)], file))
        if len(tables) > 1 and (len({file.suffix for file in tables}) > 1 or not all(m[1] for m in matches.values())):
            listed = ", ".join(file.name for file in tables[:5])
            raise InputError(f"{self.spec.path} holds {name} more than once: {listed}. Name the file to read")
        for total in {int(match[2]) for match in matches.values() if match[2]} - {len(tables)}:
            raise InputError(f"{self.spec.path} holds {len(tables)} shards of {name}, but their names say {total}")
        return tables

    def _texts(self, prefix: Path) -> list[Path]:
        plain = (Path(f"{prefix}.{self.spec.column(language)}") for language in self.languages)
        return [zipped if not file.is_file() and (zipped := Path(f"{file}.gz")).is_file() else file for file in plain]

    def _read_texts(self, prefix: Path) -> Blocks:
        files = self._texts(prefix)
        if len(set(files)) < len(files):
            raise InputError(f"{self.spec.location}: both languages would be {files[0]}")
        for file in files:
            if not file.is_file():
                raise self._missing(file)
        yield from text_blocks(files)

    def _missing(self, file: Path) -> InputError:
        train, corpus = (" and ".join(file.name for file in self._texts(Path(name))) for name in ("train", "corpus"))
        return InputError(
            f"{file} does not exist. The data is a folder with {train}, the shared start of file names "
            f"(corpus for {corpus}), a TSV, CSV, JSON Lines or Parquet file, or a Hub data set"
        )
