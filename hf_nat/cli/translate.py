"""Translate standard input to standard output, one line for each line."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from ..data.lines import read_blocks


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a folder or a Hub id")
    parser.add_argument("--runtime", help="onnx (int8; the default for a CMLM on a CPU) or torch (fp32)")
    parser.add_argument("--device", help="a PyTorch device such as cuda (default: cpu)")
    parser.add_argument("--threads", type=int, help="cores for the onnx runtime (default: all)")
    decoding = parser.add_argument_group("decoding", "The defaults are stored with the model.")
    decoding.add_argument("--num-iterations", type=int, help="decoder passes")
    decoding.add_argument("--length-candidates", type=int, help="the most target lengths to try")
    decoding.add_argument("--candidate-threshold", type=float, help="how likely a length must be, relative to the best")
    decoding.add_argument("--length-offset", type=float, help="shift of the length, in standard deviations")
    decoding.add_argument("--unseen-pair-penalty", type=float, help="cost of neighbours that training never had")
    decoding.add_argument("--deduplicate", action=BooleanOptionalAction, help="remove stutter")
    decoding.add_argument("--num-beams", type=int, help="the beam size of a Marian model")


def run(model: str, **options: Any) -> None:
    from tqdm import tqdm

    from ..translation import Translator

    translator = Translator.from_pretrained(model, **options)
    # A counter would get in the way of typing, or of translations on the same terminal.
    quiet = sys.stdin.isatty() or sys.stdout.isatty() or not sys.stderr.isatty()
    with tqdm(unit=" lines", disable=quiet) as progress:
        for block in read_blocks(sys.stdin.buffer, "standard input"):  # type: ignore[arg-type]
            sys.stdout.buffer.write("".join(f"{line}\n" for line in translator.translate(block)).encode())
            sys.stdout.buffer.flush()
            progress.update(len(block))
