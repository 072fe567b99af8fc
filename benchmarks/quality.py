"""Train the autoregressive baseline and a CMLM under three losses, and print the table in docs/results.md.

The three fine-tunes start from one pre-trained CMLM and make equally many updates. The last is what `hf-nat train`
does by default. Each is scored with 16-bit weights, as it would be shipped.
Run it again to resume: finished models are not trained twice.
"""

import argparse
import json
import shutil
from pathlib import Path

from runs import add_corpus_arguments, trained

from hf_nat import CMLMForConditionalGeneration, Translator
from hf_nat.data.corpus import read_pairs
from hf_nat.evaluation import bleu, repetition_rate
from hf_nat.workflows.run_folder import SUMMARY

FINE_TUNES = {
    "cross-entropy": ["--finetune-objective", "one_pass_cross_entropy"],
    "OaXE": ["--ngram-size", "1"],
    "ngram-OaXE": [],
}


def in_16_bits(folder: Path) -> Path:
    """A copy that is half the size on disk, and that still loads in fp32."""
    copy = shutil.copytree(folder, f"{folder}-16bit", dirs_exist_ok=True, ignore=shutil.ignore_patterns(SUMMARY))
    CMLMForConditionalGeneration.from_pretrained(folder).half().save_pretrained(copy)
    shutil.copy(folder / "config.json", copy)
    return Path(copy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_arguments(parser, Path("build/quality"))
    options = parser.parse_args()
    sources, references = read_pairs(options.data, options.source_lang, options.target_lang, "test")[:].values()

    # Each system is the stages that made it.
    systems = {"autoregressive, beam 5": [trained(options, "baseline", "--model", "marian")]}
    pretrained = trained(options, "pretrained", "--finetune-epochs", "0")
    for name, flags in FINE_TUNES.items():
        tuned = trained(options, name, "--init-from", str(pretrained), "--epochs", "0", *flags)
        systems[f"one pass, {name}"] = [pretrained, tuned]

    print(
        "| system | updates | minutes | validation BLEU | test BLEU | in fp32 | without token pairs | repeated words |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, stages in systems.items():
        summaries = [json.loads((stage / SUMMARY).read_text()) for stage in stages]
        one_pass = summaries[-1]["recipe"]["model"] == "cmlm"
        model = in_16_bits(stages[-1]) if one_pass else stages[-1]
        default = fp32 = plain = raw = Translator.from_pretrained(model).translate(sources)
        if one_pass:
            fp32 = Translator.from_pretrained(model, runtime="torch").translate(sources)
            plain = Translator.from_pretrained(model, unseen_pair_penalty=0).translate(sources)
            raw = Translator.from_pretrained(model, unseen_pair_penalty=0, deduplicate=False).translate(sources)
        scores = [bleu(output, references, options.target_lang) for output in (default, fp32, plain)]
        updates = sum(sum(summary["updates"].values()) for summary in summaries)
        minutes = sum(summary["seconds"] for summary in summaries) / 60
        print(
            f"| {name} | {updates:,} | {minutes:.1f} | {summaries[-1]['validation_bleu']:.1f} "
            f"| {' | '.join(f'{score.score:.2f}' for score in scores)} | {repetition_rate(raw):.1f}% |"
        )
    print(
        f"\nThe references repeat {repetition_rate(references):.1f}% of their words. Signature: {scores[0].signature}"
    )


if __name__ == "__main__":
    main()
