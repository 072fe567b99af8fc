"""From files and models to scores. Every input is checked before anything is translated."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..evaluation.comparison import Comparison, System, compare
from ..evaluation.corrections import EditScores, edit_scores
from ..evaluation.files import align, read_corrections, read_parses, read_sentences, warn_of_mixed_unicode


@dataclass(frozen=True)
class TranslationJob:
    """The fields are the flags of `hf-nat evaluate`."""

    hyp: Sequence[Path] = ()
    model: Sequence[str] = ()
    ref: Sequence[Path] = ()
    source: Path | None = None
    data: Sequence[str] = ()
    split: str | None = None
    source_lang: str | None = None
    target_lang: str | None = None
    hyp_parses: Sequence[Path] = ()
    ref_parses: Sequence[Path] = ()
    language_model: str | None = None
    device: str | None = None

    def __post_init__(self) -> None:
        parses = self.hyp_parses or self.ref_parses
        for broken, message in (
            (not self.hyp and not self.model, "Name the translations with --hyp, or a model to make them with --model"),
            (not self.ref and not self.data, "Name the references with --ref, or a corpus with --data"),
            (self.data and (self.ref or self.source), "--data has its own sentences, so leave out --source and --ref"),
            (len(self.data) > 1, "Evaluate on one --data at a time"),
            (self.split and not self.data, "--split chooses a part of --data, which is missing"),
            (self.model and not self.source and not self.data, "--model needs text to translate: --source or --data"),
            (parses and self.model, "Parses are of finished translations. Run `hf-nat translate`, then use --hyp"),
            (parses and len(self.hyp_parses) != len(self.hyp), "--hyp-parses needs one file for each of --hyp"),
            (parses and len(self.ref_parses) != (len(self.ref) or 1), "--ref-parses needs one file for each reference"),
        ):
            if broken:
                raise InputError(message)


def evaluate_translations(job: TranslationJob) -> Comparison:
    """Score the files, then the models. The first of them all is the baseline."""
    configs = [_config(model) for model in job.model]
    target_lang = job.target_lang or _shared(configs, "target_lang")
    files = {str(path): read_sentences(path) for path in dict.fromkeys([*job.ref, *job.hyp, job.source]) if path}
    reference_names, source_name = [str(path) for path in job.ref], str(job.source) if job.source else None
    if job.data:
        source_name, reference_names = f"the source of {job.data[0]}", [f"the target of {job.data[0]}"]
        files[source_name], files[reference_names[0]] = _read_split(job, configs, target_lang)
    size = align(files)
    files = {name: lines[:size] for name, lines in files.items()}
    for name in reference_names:
        if not any(line.strip() for line in files[name]):
            raise InputError(f"{name} has no text, so it cannot be a reference")
    warn_of_mixed_unicode({name: files[name] for name in [*reference_names, *map(str, job.hyp)]})

    references, sources = [files[name] for name in reference_names], files[source_name] if source_name else []
    reference_parses = [read_parses(*pair) for pair in zip(job.ref_parses, references, strict=False)]
    systems = [
        System(name, files[name], parses=read_parses(job.hyp_parses[index], files[name]) if job.hyp_parses else None)
        for index, name in enumerate(map(str, job.hyp))
    ]
    options: dict[str, Any] = {"sources": sources, "reference_parses": reference_parses}
    if job.language_model:
        from transformers.utils.logging import disable_progress_bar

        from ..evaluation.perplexity import LanguageModel

        disable_progress_bar()  # that for reading weights
        options["perplexity"] = LanguageModel.from_pretrained(job.language_model, job.device).perplexity
    systems += [_translate(*model, sources, job.device) for model in zip(job.model, configs, strict=True)]
    return compare(systems, references, target_lang, **options)


def evaluate_corrections(noisy: Path, corrected: Path, clean: Path) -> EditScores:
    before, goal = read_sentences(noisy), read_sentences(clean)
    after, rounds = read_corrections(corrected, before)
    size = align({str(noisy): before, str(clean): goal, str(corrected): after})
    return edit_scores(before[:size], after[:size], goal[:size], rounds and rounds[:size])


def _config(model: str) -> dict[str, Any]:
    from ..translation.checkpoint import Checkpoint

    return Checkpoint.find(model).config


def _shared(configs: Sequence[dict[str, Any]], key: str) -> str | None:
    """The language that the models' configs name."""
    languages = sorted({config[key] for config in configs if config.get(key)})
    if len(languages) > 1:
        raise InputError(f"The models differ in {key}: {', '.join(languages)}. Choose with --{key.replace('_', '-')}")
    return languages[0] if languages else None


def _read_split(
    job: TranslationJob, configs: Sequence[dict[str, Any]], target_lang: str | None
) -> tuple[list[str], list[str]]:
    source_lang = job.source_lang or _shared(configs, "source_lang")
    if not source_lang or not target_lang:
        raise InputError("--data needs --source-lang and --target-lang, since no model names its languages")

    from ..data.corpus import read_pairs

    pairs = read_pairs(job.data[0], source_lang, target_lang, job.split or "test")[:]
    return pairs["source"], pairs["target"]


def _translate(model: str, config: dict[str, Any], sources: list[str], device: str | None) -> System:
    from tqdm import tqdm

    from ..translation import Translator

    def run(**decoding: Any) -> list[str]:
        translator = Translator.from_pretrained(model, device=device, **decoding)
        return list(tqdm(translator.stream(sources), total=len(sources), unit=" lines", leave=False, disable=None))

    # Both settings hide the repeats of a CMLM that predicts its length. An export has them built in.
    one_pass = config["model_type"] == "cmlm" and not (config.get("export") or config.get("upsampling"))
    return System(model, run(), run(deduplicate=False, unseen_pair_penalty=0) if one_pass else None)
