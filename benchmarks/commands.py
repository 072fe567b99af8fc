"""Time each command, start-up included, on a small and a large input, and print the table in docs/speed.md."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from hf_nat.data.lines import read_lines

CARDS = Path(__file__).resolve().parents[1] / "model_cards"
PIPELINE = (
    "import sys, hf_nat.models; from transformers import pipeline; "
    "pipeline('hf-nat-translation', sys.argv[1])(sys.stdin.read().splitlines(), batch_size=32)"
)
# What follows `python`, and the lines of the large input. The input is also standard input.
COMMANDS = {
    "`translate`": ("-m hf_nat translate {cmlm}", 100_000),
    "`translate`, ten times as much": ("-m hf_nat translate {cmlm}", 1_000_000),
    "`translate --scores`": ("-m hf_nat translate {cmlm} --scores", 20_000),
    "`translate --mode edit`": ("-m hf_nat translate {cmlm} --mode edit", 20_000),
    "`translate --runtime torch`": ("-m hf_nat translate {cmlm} --runtime torch", 5000),
    "`translate` with Secoco": ("-m hf_nat translate {secoco}", 5000),
    "`correct`": ("-m hf_nat correct {cmlm}", 20_000),
    "`noise`": ("-m hf_nat noise --lang en", 100_000),
    "`evaluate`": ("-m hf_nat evaluate --hyp {input} --ref {input}", 100_000),
    "`export`": ("-m hf_nat export {cmlm} --output-dir {output}", 0),
    "`average`": ("-m hf_nat average {cmlm} {cmlm} --output-dir {output}", 0),
    "Transformers' `pipeline`": (f"-c {shlex.quote(PIPELINE)} {{cmlm}}", 5000),
}


def run(template: str, lines: list[str], count: int) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    with tempfile.TemporaryDirectory() as scratch:
        places = {kind: CARDS / f"{kind}-multi30k-en-de" for kind in ("cmlm", "secoco")}
        places |= {name: Path(scratch, name) for name in ("input", "output")}
        with places["input"].open("w+", encoding="utf-8") as source:
            source.writelines(f"{line}\n" for line in islice(cycle(lines), count))
            source.seek(0)
            command, start = [word.format(**places) for word in shlex.split(template)], time.perf_counter()
            process = subprocess.Popen([sys.executable, *command], stdin=source, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise SystemExit(f"Failed: python {shlex.join(command)}")
            return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="English captions, one on each line")
    parser.add_argument("--most-lines", type=int, default=1_000_000, help="skip the rows with more")
    options = parser.parse_args()
    lines = read_lines(options.text)
    print("| command | first use, s | one line, s | lines | s | peak MB |\n|---|" + "--:|" * 5)
    with tempfile.TemporaryDirectory() as os.environ["HF_ASSETS_CACHE"]:
        for name, (template, count) in COMMANDS.items():
            if count <= options.most_lines:
                (first, _), (again, memory) = run(template, lines, 1), run(template, lines, 1)
                seconds, memory = run(template, lines, count) if count else (0, memory)
                large = f"{count:,} | {seconds:.1f}" if count else " | "
                print(f"| {name} | {first:.1f} | {again:.2f} | {large} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()
