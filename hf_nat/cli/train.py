"""Train a translation model on parallel text."""

from argparse import ArgumentParser, BooleanOptionalAction
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..workflows.recipe import Recipe, flag, option_type, read_recipe_file, with_flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "The first four settings are required. Those with no default here get one that suits the corpus."
    for option in fields(Recipe):
        default = "" if option.default is None else f" (default: {option.default})"
        kind = option_type(option.name)
        forms: dict[Any, dict[str, Any]] = {
            list: {"action": "extend", "nargs": "+", "metavar": "SPEC"},
            bool: {"action": BooleanOptionalAction},
        }
        form = forms.get(kind, {"type": kind, "choices": option.metadata.get("choices")})
        parser.add_argument(flag(option.name), help=option.metadata["help"] + default, **form)
    parser.add_argument("--config", type=Path, help="a YAML file of these settings, which flags override")


def run(config: Path | None = None, **flags: Any) -> None:
    recipe = with_flags(read_recipe_file(config) if config else {}, flags)

    from transformers.utils.logging import disable_progress_bar

    from ..workflows.train import train

    disable_progress_bar()  # those for reading and writing weights
    train(recipe)
