"""Settings files, read so that every mistake can be named with its line."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ..errors import InputError

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Setting(NamedTuple):
    """Values stay text until their type is known: YAML takes the language `no` for false, and 5e-4 for a string."""

    path: Path
    key: str
    node: yaml.Node
    line: int

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {message}")

    def value(self, kind: Callable[[str], Any] = str) -> Any:
        if not isinstance(self.node, yaml.ScalarNode) or not self.node.value:
            raise self.error(f"{self.key} needs one value")
        try:
            return _BOOLEANS[self.node.value.lower()] if kind is bool else kind(self.node.value)
        except (ValueError, KeyError):
            expected = {int: "a whole number", bool: "true or false"}.get(kind, "a number")  # type: ignore[call-overload]
            raise self.error(f"{self.key} must be {expected}, got {self.node.value}") from None

    def values(self) -> list[str]:
        """A list, or one value."""
        nodes = self.node.value if isinstance(self.node, yaml.SequenceNode) else [self.node]
        return [self._replace(node=node).value() for node in nodes]

    def settings(self, known: Collection[str]) -> dict[str, "Setting"]:
        """The settings under this one. A hyphen in a key stands for an underscore."""
        if not isinstance(self.node, yaml.MappingNode):
            raise self.error("expected lines of the form `setting: value`")
        found: dict[str, Setting] = {}
        for key, node in self.node.value:
            setting = Setting(self.path, str(key.value), node, key.start_mark.line + 1)
            if (name := setting.key.replace("-", "_")) not in known:
                raise setting.error(f"unknown setting {setting.key}. The settings are {', '.join(known)}")
            if name in found:
                raise setting.error(f"{setting.key} is set twice")
            found[name] = setting
        return found


def read_settings(path: Path, known: Collection[str]) -> dict[str, Setting]:
    try:
        with path.open("rb") as stream:
            document = yaml.compose(stream, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    return {} if document is None else Setting(path, "", document, 1).settings(known)
