"""Time `hf-nat prepare` on generated text of WMT's size, and then how soon `hf-nat train` starts on the result.

Sentences have about 25 words a side. The words follow Zipf's law over two million forms on each side. Private memory
is what the system cannot take back: the resident pages, less those that only mirror a file.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

COMMAND = (sys.executable, "-m", "hf_nat")
LANGUAGES = ("--source-lang", "en", "--target-lang", "de")
WORD_FORMS = 2_000_000
BLOCK = 50_000


def word_forms(generator: np.random.Generator) -> pa.Array:
    """Syllables strung together, more of them in a rarer word, with some punctuation attached."""
    onsets = [*"bdfghklmnprstvwz", "", "ch", "st", "tr"]
    syllables = pa.array([a + b + c for a in onsets for b in "aeiouäé" for c in ("", "", "n", "r", "s")])
    counts = 1 + np.searchsorted([150, 15_000, 400_000], np.arange(WORD_FORMS))
    words = joined(syllables.take(generator.integers(len(syllables), size=counts.sum())), counts, "")
    marks = pa.array([",", ".", ""]).take(np.minimum(generator.integers(20, size=WORD_FORMS), 2))
    return pc.binary_join_element_wise(words, marks, "")


def joined(parts: pa.Array, counts: np.ndarray, separator: str) -> pa.Array:
    return pc.binary_join(pa.ListArray.from_arrays(np.append(0, counts.cumsum()), parts), separator)


def generate(prefix: Path, pairs: int) -> None:
    generator = np.random.default_rng(0)
    lengths = np.clip(generator.gamma(3.5, 25 / 3.5, pairs), 2, 120)
    shares = np.cumsum((np.arange(WORD_FORMS) + 2.7) ** -1.15)
    for language in ("en", "de"):
        words = word_forms(generator)
        with Path(f"{prefix}.{language}").open("w", encoding="utf-8") as file:
            for start in range(0, pairs, BLOCK):
                block = lengths[start : start + BLOCK]
                counts = np.rint(block * generator.uniform(0.85, 1.15, len(block))).astype(int)
                ranks = np.searchsorted(shares, generator.random(counts.sum()) * shares[-1])
                file.write("\n".join(joined(words.take(ranks), counts, " ").to_pylist()) + "\n")


def time_prepare(prefix: Path, output: Path) -> tuple[float, float]:
    """Seconds, and the peak of private memory in GB."""
    start, peak = time.monotonic(), 0
    arguments = ["prepare", "--data", prefix, *LANGUAGES, "--output-dir", output, "--vocab-size", "32000"]
    process = psutil.Popen([*COMMAND, *arguments], stdout=sys.stderr)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_info()
            peak = max(peak, memory.rss - getattr(memory, "shared", 0))
        time.sleep(0.05)
    if not (output / "prepared.json").is_file():
        raise SystemExit("hf-nat prepare failed")
    return time.monotonic() - start, peak / 1e9


def time_training_start(prepared: Path, output: Path) -> float:
    """Seconds until the progress bar appears."""
    start, lines = time.monotonic(), []
    arguments = ["train", "--data", str(prepared), *LANGUAGES, "--output-dir", str(output)]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        try:
            # The bar does not end its line, so this cannot wait for one.
            while chunk := process.stderr.read1():  # type: ignore[attr-defined]
                lines.append(chunk)
                if any(line.startswith(b"cross_entropy:") for line in b"".join(lines).splitlines()):
                    return time.monotonic() - start
        finally:
            process.kill()
    raise SystemExit(f"hf-nat train ended before its progress bar:\n{b''.join(lines).decode(errors='replace')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, nargs="+", default=[450_000, 4_500_000])
    parser.add_argument("--work-dir", type=Path, help="where to put about 1 GB for each million pairs, for a while")
    parser.add_argument("--no-training", action="store_true", help="only time the preparation")
    args = parser.parse_args()
    print(
        "| pairs | prepare, s | s per million | private memory, GB | training starts after, s |\n|--:|--:|--:|--:|--:|"
    )
    for pairs in args.pairs:
        with tempfile.TemporaryDirectory(dir=args.work_dir) as name:
            folder = Path(name)
            generate(folder / "text", pairs)
            seconds, memory = time_prepare(folder / "text", folder / "prepared")
            wait = "" if args.no_training else f"{time_training_start(folder / 'prepared', folder / 'model'):.0f}"
        print(f"| {pairs:,} | {seconds:.0f} | {seconds / pairs * 1e6:.0f} | {memory:.2f} | {wait} |", flush=True)


if __name__ == "__main__":
    main()
