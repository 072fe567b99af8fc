"""Train the six systems of the Secoco paper's Table 2, and print that table.

One Marian model is trained on clean text. Each system goes on from it for equally many updates, Base included. Run it
again to resume: finished models are not trained twice, and their translations are kept.
"""

import argparse
import json
import statistics
from collections.abc import Callable
from pathlib import Path

from runs import RECIPES, add_corpus_arguments, timed, trained

from hf_nat import Noise, Translator
from hf_nat.data.corpus import read_pairs
from hf_nat.evaluation import bleu, paired_bootstrap

SYSTEMS = {
    "Base": ("base",),
    "Base+synthetic": ("synthetic",),
    "Repair": ("repair", "base"),
    "Reconstruction": ("reconstruction",),
    "Secoco-Edit": ("secoco",),
    "Secoco-E2E": ("secoco",),
}
PROFILES = ("wmt", "dialogue", "speech", "typing", "mixed")
RIVAL = "Base+synthetic"
TIMED_ALONE = 200  # sentences

Translate = Callable[[list[str]], list[str]]


def load(options: argparse.Namespace, name: str) -> Translate:
    start = trained(options, "start", "--config", RECIPES / "multi30k-marian.yaml")
    translators = [
        Translator.from_pretrained(
            trained(options, stage, "--config", RECIPES / f"multi30k-robust-{stage}.yaml", "--init-from", start),
            mode="edit" if name == "Secoco-Edit" else "end-to-end",
            threads=options.threads,
        )
        for stage in SYSTEMS[name]
    ]

    def translate(texts: list[str]) -> list[str]:
        for translator in translators:
            texts = translator.translate(texts)
        return texts

    return translate


def translations(path: Path, translate: Translate, sources: dict[str, list[str]]) -> dict[str, list[str]]:
    if not path.exists():
        path.write_text(json.dumps({profile: translate(texts) for profile, texts in sources.items()}))
    return json.loads(path.read_text())


def latencies(systems: dict[str, Translate], texts: list[str], repeats: int) -> dict[str, list[float]]:
    """The median milliseconds a sentence, alone and batched, over rounds in which the systems take turns."""
    for translate in systems.values():
        translate(texts[:8])
    rounds = [
        {name: (timed(run, texts[:TIMED_ALONE], False)[0], timed(run, texts, True)[0]) for name, run in systems.items()}
        for _ in range(repeats)
    ]
    return {
        name: [statistics.median(times) for times in zip(*(r[name] for r in rounds), strict=True)] for name in systems
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_arguments(parser, Path("build/robustness"))
    parser.add_argument("--split", default="test", choices=("validation", "test"))
    parser.add_argument("--systems", nargs="+", default=list(SYSTEMS), choices=SYSTEMS, help="besides Base")
    parser.add_argument("--repeats", type=int, default=3, help="rounds of timing")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    clean, references = read_pairs(options.data, options.source_lang, options.target_lang, options.split)[:].values()
    sources = {"clean": clean}
    for profile in PROFILES:
        [sources[profile]] = Noise.load(profile, options.source_lang).blocks([clean], seed=1234)

    systems = {name: load(options, name) for name in SYSTEMS if name in ("Base", *options.systems)}
    outputs = {
        name: translations(options.work_dir / f"{name}.{options.split}.json", translate, sources)
        for name, translate in systems.items()
    }
    scores = {
        name: {profile: bleu(output[profile], references, options.target_lang).score for profile in sources}
        for name, output in outputs.items()
    }
    means = {name: statistics.mean(row[profile] for profile in PROFILES) for name, row in scores.items()}
    # Each profile spoils the same sentences, which would count five times if the profiles were tested together.
    others = {name: output["mixed"] for name, output in outputs.items() if name != RIVAL}
    chances = (
        paired_bootstrap(outputs[RIVAL]["mixed"], others, references, options.target_lang) if RIVAL in outputs else {}
    )
    times = latencies(systems, sources["mixed"], options.repeats)

    columns = [*sources, "noisy, mean", "won back", "p, mixed", "ms alone", "ms batched"]
    print(f"| system | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, row in scores.items():
        won = (means[name] - means["Base"]) / (scores["Base"]["clean"] - means["Base"])
        cells = [f"{score:.2f}" for score in (*row.values(), means[name])]
        cells += [f"{won:.0%}", f"{chances[name]:.3f}" if name in chances else ""]
        print(f"| {name} | {' | '.join(cells + [f'{time:.2f}' for time in times[name]])} |")


if __name__ == "__main__":
    main()
