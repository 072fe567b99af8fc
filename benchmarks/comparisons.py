"""The ngram-OaXE paper's comparisons, and the other objectives beside them. Prints the tables in docs/comparisons.md.

Every system starts from one Marian baseline, and makes equally many updates in two stages. Systems with the same data
and first objective share that stage. Run it again to resume.
"""

import argparse
import json
import sys
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from runs import add_corpus_arguments, trained
from transformers import set_seed

from hf_nat import NATTrainer, NATTrainingArguments
from hf_nat.data.corpus import Corpus, read_corpus, spread
from hf_nat.data.encoded import EncodedPairs
from hf_nat.data.tokenizer import load_tokenizer
from hf_nat.evaluation import paired_bootstrap
from hf_nat.evaluation.comparison import System, compare
from hf_nat.files import new_folder, write_atomically
from hf_nat.workflows.distill import distill
from hf_nat.workflows.new_model import model_to_train
from hf_nat.workflows.scripts import shape_for
from hf_nat.workflows.tuning import translator_of, tune_decoding


class Run(NamedTuple):
    first: str
    second: str
    n: int = 2
    margin: float = 0.05


NGRAM_OAXE = Run("cross_entropy", "ngram_oaxe")
LOSSES = {
    "cross-entropy": Run("cross_entropy", "one_pass_cross_entropy"),
    "AXE": Run("cross_entropy", "axe"),
    "OaXE": NGRAM_OAXE._replace(n=1),
    "ngram-OaXE": NGRAM_OAXE,
    "GLAT": Run("glat", "glat"),
    "GLAT, then ngram-OaXE": Run("glat", "ngram_oaxe"),
    "CTC": Run("ctc", "ctc"),
    "CTC, then its bigrams": Run("ctc", "ctc_bigrams"),
}
SWEEPS = {
    "n": {str(n): NGRAM_OAXE._replace(n=n) for n in (1, 2, 3, 4)},
    "margin": {str(margin): NGRAM_OAXE._replace(margin=margin) for margin in (0, 0.05, 0.1, 0.15, 0.2)},
}
TUNING_PAIRS = 400


class Study:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, languages = options, (options.source_lang, options.target_lang)
        self.baseline = trained(options, "baseline", "--model", "marian")
        distill(self.baseline, options.work_dir / "distilled", *languages, [options.data])
        places = {"raw": options.data, "distilled": str(options.work_dir / "distilled")}
        self.corpora: dict[str, Corpus] = {name: read_corpus(place, *languages) for name, place in places.items()}
        self.folder = options.work_dir / "-".join(map(str, (*options.updates, options.max_tokens)))
        self.tokenizer, self.examples = load_tokenizer(str(self.baseline)), cache(self._examples)

    def outputs(self, data: str, run: Run) -> dict[str, Any]:
        """The test set's translations as tuned and without de-duplication, and the validation BLEU."""
        path = self.folder / f"{data}-{'-'.join(map(str, run))}.json"
        if not path.exists():
            if not (first := self.folder / f"{data}-{run.first}").exists():
                model = self._train(self.baseline, data, run.first, self.options.updates[0], 3e-3)
                with new_folder(first) as folder:
                    model.save_pretrained(folder)
                    self.tokenizer.save_pretrained(folder)
            model = self._train(
                first, data, run.second, self.options.updates[1], 1e-3, ngram_size=run.n, margin=run.margin
            )
            corpus = self.corpora["raw"]
            found: dict[str, Any] = {
                "valid": tune_decoding(model, self.tokenizer, spread(corpus.validation, TUNING_PAIRS))
            }
            for name, decoding in (("tuned", {}), ("plain", {"deduplicate": False, "unseen_pair_penalty": 0})):
                found[name] = translator_of(model, self.tokenizer, **decoding).translate(
                    text for text, _ in corpus.test
                )
            write_atomically(path, json.dumps(found))
        return json.loads(path.read_text())

    def _examples(self, data: str) -> EncodedPairs:
        return EncodedPairs(list(zip(*self.corpora[data].train[:].values(), strict=True)), self.tokenizer, 128)

    def _train(self, start: Path, data: str, objective: str, updates: int, rate: float, **settings: Any) -> Any:
        set_seed(seed := 1 + (start != self.baseline))
        shape = shape_for(objective, str(start))
        model = model_to_train("cmlm", start, None, self.tokenizer, self.corpora[data], shape=shape, dropout=0.0)
        settings |= {
            "max_steps": updates,
            "learning_rate": rate,
            "warmup_steps": 0.05,
            "decay_share": 0.9,
            "seed": seed,
        }
        settings |= {"max_tokens": self.options.max_tokens, "vocabulary_sample": 1000, "save_strategy": "no"}
        settings |= {"objective": objective, "glancing": 0.5 * (objective == "glat"), "report_to": "none"}
        arguments = NATTrainingArguments(str(self.options.work_dir), **settings)
        NATTrainer(model, arguments, train_dataset=self.examples(data), processing_class=self.tokenizer).train()
        return model


def table(*rows: list[str]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---|" + "--:|" * (len(rows[0]) - 1), *lines[1:], ""])


def loss_table(study: Study, data: str) -> str:
    references, language = [target for _, target in study.corpora["raw"].test], study.options.target_lang
    found = {name: study.outputs(data, run) for name, run in LOSSES.items()}
    tuned = {name: outputs["tuned"] for name, outputs in found.items()}
    systems = compare([System(name, tuned[name], found[name]["plain"]) for name in found], references, language).systems
    against_oaxe = paired_bootstrap(tuned["OaXE"], tuned, references, language)
    bands = list(systems[0].bleu_by_length)[:3]
    header = [data, "validation", "test", "p, cross-entropy", "p, OaXE", "chrF", "length", "repeated", "1- to 4-grams"]
    rows = [
        [
            *(system.name, f"{found[system.name]['valid']:.1f}", f"{system.bleu:.1f}"),
            *("" if p in (None, 1) else f"{p:.3f}" for p in (system.p_value, against_oaxe[system.name])),
            *(f"{system.chrf:.1f}", f"{system.length_ratio:.2f}", f"{system.repetition_rate:.1f}%"),
            " / ".join(f"{share:.0f}" for share in system.ngram_accuracy.values()),
            " / ".join(f"{system.bleu_by_length[band]:.1f}" for band in bands),
        ]
        for system in systems
    ]
    return table([*header, f"BLEU at {' / '.join(bands)} words"], *rows)


def sweep_table(study: Study, setting: str) -> str:
    references, language = [target for _, target in study.corpora["raw"].test], study.options.target_lang
    found = {value: study.outputs("raw", run) for value, run in SWEEPS[setting].items()}
    systems = compare([System(value, found[value]["tuned"]) for value in found], references, language).systems
    return table(
        [setting, *found],
        ["validation", *(f"{outputs['valid']:.1f}" for outputs in found.values())],
        ["test", *(f"{system.bleu:.1f}" for system in systems)],
        ["p, against the first", *("" if system.p_value is None else f"{system.p_value:.3f}" for system in systems)],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_arguments(parser, Path("build/comparisons"))
    parser.add_argument("--updates", type=int, nargs=2, default=(200, 70), help="of the two stages")
    parser.add_argument("--max-tokens", type=int, default=1200)
    with redirect_stdout(sys.stderr):
        study = Study(parser.parse_args())
        tables = [loss_table(study, data) for data in study.corpora] + [sweep_table(study, name) for name in SWEEPS]
    print(*tables, sep="\n")


if __name__ == "__main__":
    main()
