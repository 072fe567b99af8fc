"""Score `correct`: the errors that it removes, and the clean lines that it spoils.

The errors are made here, one in each line, and not by the code that made the training noise.
"""

import argparse
from pathlib import Path
from random import Random

from hf_nat import Translator
from hf_nat.data.lines import read_lines
from hf_nat.evaluation import edit_scores

FILLERS = ("um", "uh", "er")
FUNCTION_WORDS = {"a", "an", "the", "of", "in", "on", "at", "to", "for", "with", "and", "is", "are"}
KINDS = ("repeated word", "filler", "swapped letters", "dropped function word")


def one_error(line: str, generator: Random) -> tuple[str, str]:
    """The kind of error, and the line with it. A kind that the line has no place for is drawn again."""
    words = line.split()
    while True:
        kind, place = generator.choice(KINDS), generator.randrange(len(words))
        swaps = [
            (index, word[:at] + word[at + 1] + word[at] + word[at + 2 :])
            for index, word in enumerate(words)
            for at in range(len(word) - 1)
            if word[at : at + 2].isalpha() and word[at] != word[at + 1]
        ]
        droppable = [index for index, word in enumerate(words) if word.lower() in FUNCTION_WORDS]
        if kind == "repeated word":
            words.insert(place, words[place].strip(".,"))
        elif kind == "filler":
            words.insert(place, generator.choice(FILLERS))
        elif kind == "swapped letters" and swaps:
            place, words[place] = generator.choice(swaps)
        elif kind == "dropped function word" and droppable:
            del words[generator.choice(droppable)]
        else:
            continue
        return kind, " ".join(words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--spoil", type=Path, help="clean English, to be given one error in each line")
    parser.add_argument("--clean", type=Path, nargs="+", default=[], help="text that should be left alone")
    parser.add_argument("--real", type=Path, nargs=2, action="append", default=[], metavar=("NOISY", "CLEAN"))
    options = parser.parse_args()
    translator = Translator.from_pretrained(options.model, mode="correct")

    sets = {path.name: (read_lines(path),) * 2 for path in options.clean}
    sets |= {noisy.name: (read_lines(noisy), read_lines(clean)) for noisy, clean in options.real}
    if options.spoil:
        generator, lines = Random(0), read_lines(options.spoil)
        rows = [(*one_error(line, generator), line) for line in lines]
        for name, kinds in {"one error a line": KINDS, **{f"- {kind}": (kind,) for kind in KINDS}}.items():
            sets[name] = tuple([row[side] for row in rows if row[0] in kinds] for side in (1, 2))  # type: ignore[assignment]

    print("| text | lines | word errors removed | precision | recall | clean lines changed | rounds |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, (noisy, clean) in sets.items():
        found = translator.explain(noisy)
        scores = edit_scores(noisy, [line.text for line in found], clean, [len(line.rounds) for line in found])
        repairs = [
            f"{value:.1f}%" if noisy != clean else ""
            for value in (scores.errors_removed, scores.precision, scores.recall)
        ]
        untouched = [line.text == text for line, text in zip(found, clean, strict=True) if line.source == text]
        harm = f"{100 * untouched.count(False) / len(untouched):.1f}%" if untouched else ""
        print(f"| {name} | {len(noisy):,} | {' | '.join(repairs)} | {harm} | {scores.mean_rounds:.2f} |")


if __name__ == "__main__":
    main()
