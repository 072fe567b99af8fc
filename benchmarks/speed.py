"""Time a CMLM beside a Marian baseline on CTranslate2, text in to text out, and print the table in docs/results.md.

Each CTranslate2 row uses the threads and the batch size that were fastest for it on the validation sources. hf-nat uses
its defaults. The systems then take turns on the test set, and the BLEU is that of the very output that was timed.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from ctranslate2_peer import Peer, convert
from runs import add_corpus_arguments, timed, trained

from hf_nat import Translator
from hf_nat.data.corpus import read_pairs
from hf_nat.evaluation import bleu
from hf_nat.translation.batches import usable_cores

Translate = Callable[[list[str]], list[str]]

OURS = "hf-nat int8, one pass"
PEERS = {
    "CTranslate2 int8, beam 5": ("int8", 5),
    "CTranslate2 fp32, beam 5": ("float32", 5),
    "CTranslate2 int8, greedy": ("int8", 1),
}
BATCH_SIZES = (8, 16, 32, 64, 128)


def fastest_peer(folder: Path, name: str, texts: list[str], batched: bool) -> Translate:
    cores = usable_cores()
    if batched:
        settings = [(cores, 1, batch) for batch in BATCH_SIZES] + [(1, cores, batch) for batch in BATCH_SIZES[2:]]
    else:
        settings = [(1, 1, 0), (1, cores, 0)]

    def cost(setting: tuple[int, int, int]) -> float:
        translate = Peer(folder, *PEERS[name], *setting).translate
        translate(texts[:8])
        return timed(translate, texts if batched else texts[:100], batched)[0]

    workers, threads, batch = min(settings, key=cost)
    print(f"{name}, {f'batches of {batch}' if batched else 'one sentence'}: {workers} x {threads} threads")
    return Peer(folder, *PEERS[name], workers, threads, batch).translate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_arguments(parser, Path("build/quality"))
    parser.add_argument("--model", default="model_cards/cmlm-multi30k-en-de")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    corpus = options.data, options.source_lang, options.target_lang
    validation = read_pairs(*corpus, "validation")[:]["source"]
    sources, references = read_pairs(*corpus, "test")[:].values()

    ours = Translator.from_pretrained(options.model).translate
    cells: dict[str, list[str]] = {name: [] for name in (OURS, *PEERS)}
    with tempfile.TemporaryDirectory() as scratch:
        folder = convert(trained(options, "baseline", "--model", "marian"), Path(scratch, "model"))
        for batched in (False, True):
            systems = {OURS: ours} | {name: fastest_peer(folder, name, validation, batched) for name in PEERS}
            for translate in systems.values():
                translate(validation[:8])
            rounds = [
                {name: timed(translate, sources, batched) for name, translate in systems.items()}
                for _ in range(options.repeats)
            ]
            times = {name: sorted(results[name][0] for results in rounds) for name in systems}
            for name, spread in times.items():
                median = statistics.median(spread)
                cells[name] += [
                    f"{median:.2f} ({spread[0]:.2f}–{spread[-1]:.2f})",
                    f"{median / statistics.median(times[OURS]):.1f}x",
                    f"{bleu(rounds[-1][name][1], references, options.target_lang).score:.1f}",
                ]

    print("\n| system | one sentence, ms | our lead | BLEU | batched, ms a sentence | our lead | BLEU |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, row in cells.items():
        print(f"| {name} | {' | '.join(row)} |")


if __name__ == "__main__":
    main()
