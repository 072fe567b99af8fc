"""Replace a corpus's targets with a teacher's translations. Run it again to resume."""

from argparse import ArgumentParser
from typing import Any


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--teacher", required=True, help="a folder or a Hub id of any sequence-to-sequence model")
    parser.add_argument("--data", action="extend", nargs="+", metavar="SPEC", help="parallel text, as for prepare")
    parser.add_argument("--monolingual", action="extend", nargs="+", metavar="SPEC", help="source text alone")
    parser.add_argument("--source-lang", required=True, help="as in the names of the files or columns")
    parser.add_argument("--target-lang", required=True, help="likewise")
    parser.add_argument("--output-dir", required=True, help="the folder to write, which --data then reads")
    parser.add_argument("--prefix", help="put before each source, such as >>deu<< (default: T5's own, or none)")
    parser.add_argument("--source-code", help="the teacher's name for the source language, such as eng_Latn")
    parser.add_argument("--target-code", help="likewise")
    parser.add_argument("--num-beams", type=int, help="the beam size (default: 4)")
    parser.add_argument("--shard-size", type=int, help="rows in a shard; a kill loses at most one (default: 5000)")
    parser.add_argument("--runtime", help="ctranslate2 or torch (default: the first, where it can)")
    parser.add_argument("--device", help="a PyTorch device such as cuda (default: cpu)")


def run(**options: Any) -> None:
    from ..workflows.distill import distill

    if counts := distill(**options):
        labels = {name: name if name == "rows" else f"fell back: {name.replace('_', ' ')}" for name in counts}
        print("\n".join(f"{labels[name]:<24}{count:>12,}" for name, count in counts.items()))
