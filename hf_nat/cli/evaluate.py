"""Score translations, models or corrections, and compare systems."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ..errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    file: dict[str, Any] = {"type": Path, "metavar": "FILE"}
    files: dict[str, Any] = file | {"nargs": "+", "action": "extend"}
    group = parser.add_argument_group("translations", "Several systems are each tested against the first.")
    group.add_argument("--hyp", **files, help="translations, one file for each system")
    group.add_argument("--ref", **files, help="references, one file for each translator")
    group.add_argument("--model", nargs="+", action="extend", help="folders or Hub ids of models to translate with")
    group.add_argument("--source", **file, help="the text to translate")
    group.add_argument("--data", action="append", help="a corpus, in place of --source and --ref")
    group.add_argument("--split", help="the part of --data to use (default: test)")
    group.add_argument("--source-lang", metavar="LANG", help="(default: the model's)")
    group.add_argument("--target-lang", metavar="LANG", help="(default: the model's, or as the references' script)")
    group.add_argument("--device", help="a PyTorch device such as cuda, for the models (default: cpu)")
    group = parser.add_argument_group("further analyses")
    group.add_argument("--language-model", metavar="MODEL", help="a causal language model, for perplexity")
    group.add_argument("--hyp-parses", **files, help="bracketed parses of each --hyp, for BLEU of syntactic levels")
    group.add_argument("--ref-parses", **files, help="bracketed parses of each --ref")
    group = parser.add_argument_group("corrections")
    group.add_argument("--noisy", **file, help="the text before correction")
    group.add_argument("--corrected", **file, help="what `hf-nat correct` made of it, plain or as JSON Lines")
    group.add_argument("--clean", **file, help="what it should have become")
    group = parser.add_argument_group("output")
    group.add_argument("--json", dest="as_json", action="store_true", help="print JSON in place of tables")
    group.add_argument("--report", **file, help="also write an HTML page with plots and sentences")


def run(
    noisy: Path | None = None,
    corrected: Path | None = None,
    clean: Path | None = None,
    as_json: bool = False,
    report: Path | None = None,
    **flags: Any,
) -> None:
    import json

    from ..evaluation.report import check_report, write_report
    from ..evaluation.tables import as_text, comparison_tables, correction_table
    from ..workflows.evaluate import TranslationJob, evaluate_corrections, evaluate_translations

    edited = [path for path in (noisy, corrected, clean) if path]
    if 0 < len(edited) < 3:
        raise InputError("To score corrections, give all of --noisy, --corrected and --clean")
    job = TranslationJob(**flags) if flags or not edited else None
    if report:
        given = [item for value in flags.values() for item in (value if isinstance(value, list) else [value])]
        check_report(report, [*edited, *(item for item in given if isinstance(item, Path))])

    edits = evaluate_corrections(*edited) if edited else None
    comparison = evaluate_translations(job) if job else None
    tables = comparison_tables(comparison) if comparison else []
    tables += [correction_table(str(corrected), edits)] if edits else []
    if as_json:
        results = (comparison.as_dict() if comparison else {}) | ({"corrections": vars(edits)} if edits else {})
        print(json.dumps(results, indent=2))
    else:
        print("\n\n".join(map(as_text, tables)))
        if comparison:
            print("", *(f"{name}: {signature}" for name, signature in comparison.signatures.items()), sep="\n")
    if report:
        write_report(report, tables, comparison)
