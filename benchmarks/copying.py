"""How many names, numbers and unseen words come through a translation, and how well `--scores` ranks translations.

The words are those that a news test set has on both sides of a pair, and that the model's training text lacks. Each is
put into one of the model's own test sentences, in one of several ways. Prints the tables in docs/results.md.
"""

import argparse
import re
from itertools import chain
from random import Random

import numpy as np
from sacrebleu import sentence_chrf
from scipy.stats import spearmanr

from hf_nat import Translator
from hf_nat.data.corpus import read_pairs
from hf_nat.data.vocabulary import load_vocabulary
from hf_nat.evaluation import bleu
from hf_nat.translation.checkpoint import model_folder

WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
PERSON = r"\b(man|woman|boy|girl|child|dog|person)\b"
# What to look for in a sentence, and what to write in its place.
PLACES = {
    "names": [(rf"^An? (\w+ )?{PERSON}", "{}"), (PERSON, r"\1 named {}"), (r"\.$", " in {}."), (r"\.$", " with {}.")],
    "numbers": [
        (r"^(Two|Three|Four|Five|Several|Some)\b", "{}"),
        (PERSON, r"\1 with the number {}"),
        (r"\.$", " in {}."),
    ],
    "other words": [(r"\b(shirt|hat|ball|table|building|bench|jacket|wall)\b", "{}"), (r"\.$", " with a {}.")],
}
WORDS_OF_A_KIND = 500


def unseen_words(news: dict[str, list[str]], known: set[str]) -> dict[str, list[str]]:
    shared = {
        word
        for source, target in zip(*news.values(), strict=True)
        for word in WORD.findall(source)
        if len(word) > 1 and word.lower() not in known and {word, word.capitalize()} & set(WORD.findall(target))
    }
    kinds: dict[str, list[str]] = {kind: [] for kind in PLACES}
    for word in Random(0).sample(sorted(shared), len(shared)):
        kinds["numbers" if word[0].isdigit() else "names" if word[0].isupper() else "other words"].append(word)
    return {kind: words[:WORDS_OF_A_KIND] for kind, words in kinds.items()}


def placed(kind: str, words: list[str], sentences: list[str]) -> list[str]:
    generator, results = Random(0), []
    for index, word in enumerate(words):
        pattern, template = PLACES[kind][index % len(PLACES[kind])]
        sentence = generator.choice([sentence for sentence in sentences if re.search(pattern, sentence)])
        results.append(re.sub(pattern, template.format(word), sentence, count=1))
    return results


def survive(word: str, translation: str) -> bool:
    """A word in lower case may gain a capital, as a German noun does."""
    return bool({word, word[0].upper() + word[1:]} & set(WORD.findall(translation)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the models' corpus, in English and German")
    parser.add_argument("news", help="a pair of files such as newstest2013, without .en and .de")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--split", default="test", choices=("validation", "test"))
    options = parser.parse_args()
    known = {word for line in read_pairs(options.data, "en", "de")[:]["source"] for word in WORD.findall(line.lower())}
    sources, references = read_pairs(options.data, "en", "de", options.split)[:].values()
    words = unseen_words(read_pairs(options.news, "en", "de")[:], known)

    print(f"| model | {' | '.join(f'{len(found)} {kind}' for kind, found in words.items())} | all | all, model alone |")
    print("|---|" + "--:|" * (len(words) + 2))
    ranking = []
    for name in options.models:
        translator, vocabulary = Translator.from_pretrained(name), load_vocabulary(model_folder(name))
        assert translator.runtime
        kept, alone = list[list[bool]](), list[bool]()
        for kind, found in words.items():
            texts = placed(kind, found, sources)
            kept.append(list(map(survive, found, translator.translate(texts))))
            alone += map(survive, found, map(vocabulary.decode, translator.runtime.run(vocabulary.encode(texts))))
        shares = [sum(part) / len(part) for part in (*kept, list(chain(*kept)), alone)]
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |")

        output, scores = zip(*translator.translate_with_scores(sources), strict=True)
        quality = [sentence_chrf(text, [reference]).score for text, reference in zip(output, references, strict=True)]
        fifths = np.array_split(np.argsort(scores), 5)
        cells = [bleu([output[i] for i in part], [references[i] for i in part]).score for part in fifths]
        ranking.append(f"| {name} | {' | '.join(f'{x:.1f}' for x in cells)} | {spearmanr(scores, quality)[0]:.2f} |")
    print("\n| BLEU by confidence | lowest fifth | 2 | 3 | 4 | highest fifth | Spearman's rho with chrF |")
    print("|---|" + "--:|" * 6, *ranking, sep="\n")


if __name__ == "__main__":
    main()
