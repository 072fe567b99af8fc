"""Write a model as ONNX, for CTranslate2, or as plain Marian."""

from argparse import ArgumentParser
from typing import Any


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a folder or a Hub id")
    parser.add_argument("--output-dir", required=True, help="the folder to write, which `hf-nat translate` also opens")
    parser.add_argument(
        "--format", choices=("onnx", "ctranslate2", "marian"), help="default: onnx for a CMLM, or else ctranslate2"
    )
    parser.add_argument("--quantization", choices=("int8", "float16"), help="for ctranslate2 (default: fp32)")


def run(**options: Any) -> None:
    from ..workflows.export import export

    export(**options)
