"""Average the weights of several checkpoints of one model."""

from argparse import ArgumentParser
from typing import Any


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="folders or Hub ids")
    parser.add_argument("--output-dir", required=True, help="the folder to write")
    parser.add_argument("--data", metavar="SPEC", help="validation pairs; the average is kept only if it is no worse")


def run(**options: Any) -> None:
    from ..workflows.average import average

    for name, score in average(**options).items():
        print(f"{score:6.2f}  {name}")
