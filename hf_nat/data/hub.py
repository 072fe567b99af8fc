"""Data sets on the Hugging Face Hub, and local copies of their repositories."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..errors import InputError
from .formats import Blocks, table_blocks
from .spec import Spec
from .store import BLOCK_ROWS

# Their validation and test splits are the papers': newstest2013 and 2014, newsdev and newstest2016, and those of 2017.
WMT = {"wmt14": "wmt/wmt14", "wmt16": "wmt/wmt16", "wmt17": "wmt/wmt17"}
_PAPER_LANGUAGES = {"wmt14": "de", "wmt16": "ro", "wmt17": "zh"}  # each with English


class HubDataset:
    def __init__(self, spec: Spec, languages: Sequence[str]) -> None:
        self._spec, self._languages = spec, languages
        self._name = str(spec.path) if spec.path.is_dir() else WMT.get(spec.location, spec.location)
        self._is_local = spec.path.is_dir()
        with self._errors():
            self._builder = self._load_builder()
        self.splits = [str(split) for split in self._builder.config.data_files or self._builder.info.splits or ()]

    def blocks(self, split: str) -> Blocks:
        with self._errors():
            # Streaming keeps local files out of the cache, and fetches a test set without the training set.
            if self._is_local or split != "train":
                rows = self._builder.as_streaming_dataset(split)
            else:
                self._builder.download_and_prepare()
                rows = self._builder.as_dataset(split)
            tables = rows.with_format("arrow").iter(BLOCK_ROWS)
            yield from table_blocks(tables, self._spec, self._languages, f"{self._spec.location} ({split})")

    def _load_builder(self) -> Any:
        from datasets import load_dataset_builder

        *others, last = self._configs()
        for config in others:
            try:
                return load_dataset_builder(self._name, config)
            except ValueError:
                continue
        builder = load_dataset_builder(self._name, last)
        # pandas would take the sentences "NA" and "null" for empty cells.
        return load_dataset_builder(self._name, last, na_filter=False) if builder.name == "csv" else builder

    def _configs(self) -> list[str | None]:
        """The configs to try, in order. One config serves both directions."""
        from datasets import config, get_dataset_config_names

        if self._spec.config:
            return [self._spec.config]
        codes = [self._spec.column(language) for language in self._languages]
        if len(codes) == 1 and self._spec.location in _PAPER_LANGUAGES:
            codes.append(_PAPER_LANGUAGES[self._spec.location] if codes == ["en"] else "en")
        if config.HF_HUB_OFFLINE and not self._is_local:  # the cache does not list its configs
            return ["-".join(codes), "-".join(codes[::-1]), None]
        names = get_dataset_config_names(self._name)
        if len(names) == 1:
            return [None]
        for order in (codes, codes[::-1]):
            wanted = f"-{'-'.join(order)}-".replace("_", "-")
            if len(found := [name for name in names if wanted in f"-{name}-".replace("_", "-")]) == 1:
                return [found[0]]
        raise InputError(
            f"{self._spec.location} has no single config for {'-'.join(codes)} among {', '.join(names[:30])}. "
            f"Choose one, as in {self._spec.location},config={names[0]}"
        )

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # datasets, the Hub client, fsspec and pandas share no base class
            problem = "cannot be read" if self._is_local else "is no file or folder, and cannot be read from the Hub"
            raise InputError(f"{self._spec.location} {problem}: {error.__cause__ or error}") from None
