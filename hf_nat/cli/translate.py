"""Translate standard input to standard output, one line for each line."""

from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from .streams import add_input_arguments, input_blocks, write_blocks


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a folder or a Hub id")
    parser.add_argument("--mode", choices=("end-to-end", "edit"), help="edit repairs the source first")
    parser.add_argument(
        "--runtime", help="onnx, ctranslate2, torch or cuda-graphs (default: the fastest for the model)"
    )
    parser.add_argument("--device", help="a PyTorch device such as cuda (default: cpu)")
    parser.add_argument("--threads", type=int, help="cores for onnx and ctranslate2 (default: all)")
    parser.add_argument("--scores", action="store_true", help="start each line with a confidence and a tab")
    add_input_arguments(parser)
    parser.add_argument("--source-lang", help="the side of --data to read (default: the model's)")
    decoding = parser.add_argument_group("decoding", "The defaults are stored with the model.")
    decoding.add_argument("--num-iterations", type=int, help="decoder passes")
    decoding.add_argument("--length-candidates", type=int, help="the most target lengths to try")
    decoding.add_argument("--candidate-threshold", type=float, help="how likely a length must be, relative to the best")
    decoding.add_argument("--length-offset", type=float, help="above 0 for longer output, below 0 for shorter")
    decoding.add_argument("--unseen-pair-penalty", type=float, help="cost of neighbours that training never had")
    decoding.add_argument("--deduplicate", action=BooleanOptionalAction, help="remove stutter")
    decoding.add_argument("--shortlist", action=BooleanOptionalAction, help="choose among likely tokens only")
    decoding.add_argument("--reranker", help="a Marian or Secoco model that picks one of a CMLM's length candidates")
    decoding.add_argument("--num-beams", type=int, help="the beam size of a Marian or Secoco model")


def run(
    model: str,
    split: str,
    data: str | None = None,
    source_lang: str | None = None,
    scores: bool = False,
    **options: Any,
) -> None:
    from ..translation import Translator

    translator = Translator.from_pretrained(model, **options)

    def with_scores(lines: list[str]) -> list[str]:
        return [f"{score:.4f}\t{text}" for text, score in translator.translate_with_scores(lines)]

    blocks = input_blocks(data, source_lang or translator.source_lang, split)
    write_blocks(map(with_scores if scores else translator.translate, blocks))
