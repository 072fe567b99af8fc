"""How a corpus is cleaned and tokenised unless the user says otherwise. Light, so that `--help` can import it."""

from dataclasses import dataclass

from ..errors import InputError

DEFAULT_CLEAN_SHARE = 0.15  # of the sources, in training with noise
MAX_LENGTH = 256  # tokens on a side
MAX_PAIRS = 200_000_000  # before and after weighting


@dataclass(frozen=True)
class Cleaning:
    """Which training pairs to drop, besides those with an empty side. `math.inf` turns a limit off."""

    max_characters: float = 2000
    max_ratio: float = 3.0
    keep_duplicates: bool = False
    keep_overlap: bool = False  # with validation and test sets that were given, not held out

    def __post_init__(self) -> None:
        for name, value in (("--max-characters", self.max_characters), ("--max-ratio", self.max_ratio)):
            if not value >= 1:
                raise InputError(f"{name} must be at least 1, got {value:g}")


def default_vocab_size(pairs: int) -> int:
    return min(32_000, max(1000, int(round(35 * pairs**0.5, -3))))


def language_code(language: str) -> str:
    """The language without its region or script: zh for zh-CN, and eng for eng_Latn."""
    return language.lower().replace("_", "-").split("-")[0]
