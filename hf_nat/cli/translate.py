"""Translate standard input to standard output, one line for each line."""

from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from .streams import filter_lines


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a folder or a Hub id")
    parser.add_argument("--mode", choices=("end-to-end", "edit"), help="edit repairs the source first")
    parser.add_argument("--runtime", help="onnx, ctranslate2 or torch (default: the fastest for the model)")
    parser.add_argument("--device", help="a PyTorch device such as cuda (default: cpu)")
    parser.add_argument("--threads", type=int, help="cores for onnx and ctranslate2 (default: all)")
    decoding = parser.add_argument_group("decoding", "The defaults are stored with the model.")
    decoding.add_argument("--num-iterations", type=int, help="decoder passes")
    decoding.add_argument("--length-candidates", type=int, help="the most target lengths to try")
    decoding.add_argument("--candidate-threshold", type=float, help="how likely a length must be, relative to the best")
    decoding.add_argument("--length-offset", type=float, help="shift of the length, in standard deviations")
    decoding.add_argument("--unseen-pair-penalty", type=float, help="cost of neighbours that training never had")
    decoding.add_argument("--deduplicate", action=BooleanOptionalAction, help="remove stutter")
    decoding.add_argument("--num-beams", type=int, help="the beam size of a Marian or Secoco model")


def run(model: str, **options: Any) -> None:
    from ..translation import Translator

    translator = Translator.from_pretrained(model, **options)
    filter_lines(lambda blocks: map(translator.translate, blocks))
