"""The text that names a corpus: `LOCATION[,NAME=VALUE]...`."""

import math
import os.path
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError

MAX_WEIGHT = 1000
_LAST_OPTION = re.compile(r"(.+),\s*([\w.-]+)\s*=([^,]*)", re.DOTALL)


@dataclass(frozen=True)
class Spec:
    location: str
    weight: float = 1.0
    config: str | None = None  # of a Hub data set
    header: bool | None = None  # None leaves these two to be told from the file
    quotes: bool | None = None
    columns: dict[str, str] = field(default_factory=dict)  # by language: a name, a number from 1, or a file suffix

    @classmethod
    def parse(cls, text: str | Path, languages: Sequence[str]) -> "Spec":
        """A path that exists is never split, whatever its name holds."""
        location, options = str(text), {}
        while not os.path.exists(location) and (match := _LAST_OPTION.fullmatch(location)):  # noqa: PTH110
            location, name, value = match.groups()
            if name in options or not value.strip():
                raise InputError(f"{text}: {name} needs one value")
            options[name] = value.strip()
        if not location:
            raise InputError("The name of the data is empty")
        weight = _weight(text, options.pop("weight", "1"))
        config = options.pop("config", None)
        header, quotes = (_yes_or_no(text, name, options.pop(name, None)) for name in ("header", "quotes"))
        # A reader of sources alone is not told the target language, which the spec may name all the same.
        if len(options.keys() | set(languages)) > 2:
            unknown = ", ".join(sorted(options.keys() - set(languages)))
            known = ", ".join([*languages, "weight", "config", "header", "quotes"])
            raise InputError(f"{text}: unknown option {unknown}. The options are {known}")
        return cls(location, weight, config, header, quotes, options)

    @property
    def path(self) -> Path:
        return Path(self.location).expanduser()

    def column(self, language: str) -> str:
        return self.columns.get(language, language)


def _weight(text: str | Path, value: str) -> float:
    try:
        weight = float(value)
    except ValueError:
        weight = math.nan
    if not 0 < weight <= MAX_WEIGHT:
        raise InputError(f"{text}: the weight must be a number above 0 and at most {MAX_WEIGHT}, got {value}")
    return weight


def _yes_or_no(text: str | Path, name: str, value: str | None) -> bool | None:
    if value not in (None, "yes", "no"):
        raise InputError(f"{text}: {name} must be yes or no, got {value}")
    return None if value is None else value == "yes"
