"""A correction, laid out like Table 3 of the Secoco paper."""

import re
from collections.abc import Iterable

from ..data.words import Edit
from .correction import Correction

_PLAIN = {"delete": ("[-", "-]"), "insert": ("{+", "+}")}  # as in `git diff --word-diff`
_COLOURED = {"delete": ("\x1b[31;9m", "\x1b[0m"), "insert": ("\x1b[32;4m", "\x1b[0m")}
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def explanation(correction: Correction, colour: bool = False) -> str:
    """The source, then a line for each round's deletions and one for its insertions, then a blank one."""
    marks, before = _COLOURED if colour else _PLAIN, correction.source
    lines = [f"0{'':11}{_visible(before)}"]
    for number, step in enumerate(correction.rounds, 1):
        for label, action in ((number, "delete"), ("", "insert")):
            acted = any(edit.deleted if action == "delete" else edit.inserted for edit in step.edits)
            shown = "".join(_marked(before, step.edits, action == "delete", *marks[action]))
            lines.append(f"{label:<2}{action:<10}{shown}" if acted else f"{label:<2}no {action}")
        before = step.text
    return "\n".join(lines) + "\n"


def _marked(text: str, edits: list[Edit], deleting: bool, opening: str, closing: str) -> Iterable[str]:
    done = 0
    for edit in edits:
        changed = edit.deleted if deleting else edit.inserted
        yield _visible(text[done : edit.start]) + (changed and opening + _visible(changed) + closing)
        done = edit.end
    yield _visible(text[done:])


def _visible(text: str) -> str:
    """Control characters in the text must not drive the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
