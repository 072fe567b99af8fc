"""Repair noisy text in the source language, from standard input to standard output."""

import json
import os
import sys
from argparse import ArgumentParser
from typing import Any

from .streams import add_input_arguments, input_blocks, write_blocks


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a folder or a Hub id of a model with edit heads")
    parser.add_argument("--explain", action="store_true", help="show each round's deletions and insertions")
    parser.add_argument("--json", action="store_true", dest="as_json", help="explain as one JSON object a line")
    parser.add_argument("--device", help="a PyTorch device such as cuda (default: cpu)")
    parser.add_argument("--threads", type=int, help="cores to use (default: all)")
    add_input_arguments(parser)
    parser.add_argument("--source-lang", help="the side of --data to read (default: the model's)")


def run(
    model: str,
    explain: bool,
    as_json: bool,
    split: str,
    data: str | None = None,
    source_lang: str | None = None,
    **options: Any,
) -> None:
    from ..translation import Translator
    from ..translation.explanation import explanation

    translator = Translator.from_pretrained(model, mode="correct", **options)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")

    def show(block: list[str]) -> list[str]:
        if as_json:
            return [json.dumps(correction.to_dict(), ensure_ascii=False) for correction in translator.explain(block)]
        if explain:
            return [explanation(correction, colour) for correction in translator.explain(block)]
        return translator.correct(block)

    exact = not explain and not as_json
    write_blocks(map(show, input_blocks(data, source_lang or translator.source_lang, split, exact)), exact)
