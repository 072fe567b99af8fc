"""Time hf-nat beside CTranslate2 and Transformers' `generate`, and print the tables in docs/speed.md.

Each peer gets the threads and the batch size that were fastest for it on other sentences. hf-nat uses its defaults. The
systems then take turns, and the BLEU is that of the very output that was timed in batches. On a CPU, hf-nat and
CTranslate2 compute in int8 and `generate` in fp32. On a GPU all compute in bf16.
"""

import argparse
import statistics
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from engines import Engine, Process
from runs import RECIPES, add_corpus_arguments, trained

from hf_nat.translation.batches import usable_cores

OURS = "hf-nat"
TABLES = ("trained", "secoco", "base")
LEAST_BATCH = 8
GENERATE_SHARE = 8  # `generate` is so slow that it gets only one line in so many


@dataclass
class Result:
    times: list[float]
    memory: float
    setting: str
    bleu: float | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.times)


def fastest(engine: Engine, texts: list[str], batched: bool) -> Engine:
    """Threads first, and then larger or smaller batches for as long as they gain."""
    cores, costs = usable_cores(), dict[tuple[int, int, int], float]()
    if engine.kind == "ours":
        return engine
    texts = texts[:: GENERATE_SHARE if engine.kind == "generate" else 1]

    def cost(setting: tuple[int, int, int]) -> float:
        if setting not in costs:
            process = Process(replace(engine, workers=setting[0], threads=setting[1], batch=setting[2]), texts[:2])
            costs[setting] = process.time(texts, batched)[0]
            process.close()
        return costs[setting]

    workers = cores if batched and engine.kind == "ctranslate2" else 1
    best = min([(workers, 1, 32), (1, cores, 32)], key=cost) if engine.device == "cpu" else (1, 1, 32)
    for factor in (2, 0.5) if batched else ():
        while (size := int(best[2] * factor)) in range(LEAST_BATCH, len(texts) + 1) and cost((*best[:2], size)) < cost(
            best
        ):
            best = (*best[:2], size)
    return replace(engine, workers=best[0], threads=best[1], batch=best[2])


def measure(
    engines: dict[str, Engine], tuning: list[str], pairs: list[tuple[str, str]], batched: bool, repeats: int
) -> dict[str, Result]:
    from hf_nat.evaluation import bleu

    engines = {name: fastest(engine, tuning, batched) for name, engine in engines.items()}
    processes = {name: Process(engine, tuning[:2]) for name, engine in engines.items()}
    given = {name: pairs[:: GENERATE_SHARE if engine.kind == "generate" else 1] for name, engine in engines.items()}
    rounds = [
        {name: process.time([source for source, _ in given[name]], batched) for name, process in processes.items()}
        for _ in range(repeats)
    ]
    results = {}
    for name, engine in engines.items():
        setting = f"{engine.workers} x {engine.threads}, {engine.batch}" * (engine.kind != "ours")
        results[name] = Result([found[name][0] for found in rounds], processes[name].close(), setting)
        if batched and given[name] == pairs:
            results[name].bleu = bleu(rounds[-1][name][1], [target for _, target in pairs]).score
    return results


def report(title: str, alone: dict[str, Result], batched: dict[str, Result], scored: bool) -> None:
    columns = [title, *["BLEU"] * scored, "one sentence, ms", "our lead", "batched, ms", "our lead", "peak MB"]
    print(f"\n| {' | '.join(columns)} | workers x threads, batch |\n|---|{'--:|' * len(columns)}", flush=True)
    for name, result in batched.items():
        cells = [name, *[f"{result.bleu:.1f}" if result.bleu else ""] * scored]
        for results in (alone, batched):
            times, ours = results[name].times, next(iter(results.values()))
            spread = f"{results[name].median:.3g} ({min(times):.3g}–{max(times):.3g})"
            cells += [spread, f"{results[name].median / ours.median:.1f}x"]
        print(f"| {' | '.join(cells)} | {result.memory:.0f} | {result.setting} |", flush=True)


def exported(folder: Path, *command: Any) -> Path:
    """In another process, so that the timed ones need no PyTorch."""
    if not folder.exists():
        subprocess.run([sys.executable, *command, folder], check=True)
    return folder


def trained_engines(options: argparse.Namespace) -> dict[str, Engine]:
    from ctranslate2_peer import convert, share_shortlist

    baseline = trained(options, "baseline", "--model", "marian")
    peers = {"3+3": baseline}
    recipe = RECIPES / "multi30k-distilled-peer.yaml"
    for layers in "31":
        flags = ("--config", recipe, "--init-from", baseline, "--decoder-layers", layers)
        peers[f"distilled 3+{layers}"] = trained(options, f"distilled-3-{layers}", *flags, data=options.distilled)
    ours = Path(options.model)
    if options.device == "cpu":
        ours = exported(options.scratch / "ours", "-m", "hf_nat", "export", options.model, "--output-dir")
    engines = {OURS: Engine("ours", ours)}
    for name, folder in peers.items():
        converted = convert(folder, options.scratch / folder.name)
        if folder != baseline:
            share_shortlist(Path(options.model), converted)
        for search, beam in (("beam 5", 5), ("greedy", 1)):
            engines[f"CTranslate2, {name}, {search}"] = Engine("ctranslate2", converted, beam)
    return engines | {"Transformers, 3+3, beam 5": Engine("generate", baseline, 5)}


def secoco_engines(options: argparse.Namespace) -> dict[str, Engine]:
    export = ["-m", "hf_nat", "export", options.secoco, "--quantization", "int8", "--output-dir"]
    folder = exported(options.scratch / "secoco", *export)
    return {OURS: Engine("ours", folder), "CTranslate2 alone": Engine("ctranslate2", folder, 5)}


def base_engines(options: argparse.Namespace, pairs: list[tuple[str, str]]) -> dict[str, Engine]:
    from tokenizers import Tokenizer

    folder = exported(options.work_dir / "base", Path(__file__).with_name("base_models.py"), options.news)
    tokenizer = Tokenizer.from_file(str(folder / "marian" / "tokenizer.json"))
    lengths = {source: len(tokenizer.encode(target)) for source, target in pairs}
    shapes = {"6+6, CTC": "ctc", "12+1, CTC": "ctc-12-1"}
    if options.device == "cpu":
        shapes = {name: f"{path}-export" for name, path in (shapes | {"6+6, one length": "length"}).items()}
    engines = {f"{OURS}, {name}": Engine("ours", folder / path) for name, path in shapes.items()}
    for name, path in (("6+6", "marian-export"), ("12+1", "marian-12-1-export")):
        for search, beam in (("beam 5", 5), ("greedy", 1)):
            engines[f"CTranslate2, {name}, {search}"] = Engine("ctranslate2", folder / path, beam, lengths=lengths)
    return engines | {"Transformers, 6+6, beam 5": Engine("generate", folder / "marian", 5, lengths=lengths)}


def main() -> None:
    from tempfile import TemporaryDirectory

    from speed_plot import plot

    from hf_nat.data.corpus import read_pairs, spread

    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_arguments(parser, Path("build/speed"))
    parser.add_argument("--news", help="newstest2014, without .en and .de, for the base size")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--model", default="model_cards/cmlm-multi30k-en-de")
    parser.add_argument("--secoco", default="model_cards/secoco-multi30k-en-de")
    parser.add_argument("--distilled", help="the corpus that the model learnt from, for the distilled peers")
    parser.add_argument("--base-lines", type=int, default=192, help="in batches; one in twelve is timed alone")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--plot", type=Path, help="an SVG file for the trained models' BLEU against their speed")
    options = parser.parse_args()
    if "base" in options.tables and not options.news:
        parser.error("the base table needs --news")
    if "trained" in options.tables and not options.distilled:
        parser.error("the trained table needs --distilled")

    def pairs_of(*place: Any) -> list[tuple[str, str]]:
        return list(zip(*read_pairs(*place)[:].values(), strict=True))

    def both(engines: dict[str, Engine], tuning: list[Any], pairs: list[Any], step: int) -> list[dict[str, Result]]:
        engines = {name: replace(engine, device=options.device) for name, engine in engines.items()}
        texts = [source for source, _ in tuning]
        alone = measure(engines, texts[:: 3 * step], pairs[::step], False, options.repeats)
        return [alone, measure(engines, texts, pairs, True, options.repeats)]

    corpus = options.data, options.source_lang, options.target_lang
    for title, engines_of in (("trained", trained_engines), ("secoco", secoco_engines)):
        if title in options.tables:
            with TemporaryDirectory() as scratch:
                options.scratch = Path(scratch)
                tuning, pairs = pairs_of(*corpus, "validation"), pairs_of(*corpus, "test")
                alone, batched = both(engines_of(options), tuning, pairs, 5)
            report(title, alone, batched, scored=True)
            if options.plot and title == "trained":
                plot(
                    options.plot,
                    {name: (r.bleu, alone[name].median, r.median) for name, r in batched.items() if r.bleu},
                )
    if "base" in options.tables:
        # Random weights lose every number, which would make hf-nat translate those lines twice.
        news = [pair for pair in pairs_of(options.news, "en", "de") if not any(map(str.isdigit, pair[0]))]
        tuning, pairs = spread(news[1::2], options.base_lines * 2 // 3), spread(news[::2], options.base_lines)
        alone, batched = both(base_engines(options, tuning + pairs), tuning, pairs, 12)
        report("base, random weights", alone, batched, scored=False)


if __name__ == "__main__":
    main()
