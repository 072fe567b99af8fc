"""Training and timing, as every benchmark does them."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from hf_nat.workflows.run_folder import SUMMARY

RECIPES = Path(__file__).parents[1] / "trainers" / "recipes"


def add_corpus_arguments(parser: argparse.ArgumentParser, work_dir: Path) -> None:
    parser.add_argument("data", help="a corpus with training, validation and test splits")
    parser.add_argument("--source-lang", default="en")
    parser.add_argument("--target-lang", default="de")
    parser.add_argument("--work-dir", type=Path, default=work_dir, help=f"for the models (default: {work_dir})")


def trained(options: argparse.Namespace, name: str, *flags: str | Path, data: str | None = None) -> Path:
    """The folder of a model, which is trained now unless it is finished."""
    folder = options.work_dir / name.lower()
    if not (folder / SUMMARY).exists():
        corpus = ["--data", data or options.data]
        corpus += ["--source-lang", options.source_lang, "--target-lang", options.target_lang]
        subprocess.run([sys.executable, "-m", "hf_nat", "train", *corpus, "--output-dir", folder, *flags], check=True)
    return folder


def timed(translate: Callable[[list[str]], list[str]], texts: list[str], batched: bool) -> tuple[float, list[str]]:
    """Milliseconds a sentence, and the translations."""
    start = time.perf_counter()
    output = translate(texts) if batched else [translate([text])[0] for text in texts]
    return 1000 * (time.perf_counter() - start) / len(texts), output
