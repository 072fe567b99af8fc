"""From sentences to their translations: through shields and pieces to a runtime, and back."""

from collections.abc import Iterable, Sequence
from itertools import chain

from .numbers import lost_numbers
from .runtimes import Runtime
from .shielding import Shield, needs_shield
from .splitting import Splitter, join, normalised, tidy

Sentence = tuple[str, str]  # any language tag, and the text
Translated = tuple[str, float]  # the text, and the mean log-probability of its worst piece if that was asked for

_LOST = -100.0  # the score of text for which the model wrote nothing


def translate_sentences(
    runtime: Runtime, splitter: Splitter, sentences: Iterable[Sentence], scored: bool
) -> dict[Sentence, Translated]:
    """Each different sentence is translated once, or twice if it loses a number, which then gets a stand-in."""
    carried = {sentence: splitter.foreign_words(sentence[1]) for sentence in dict.fromkeys(sentences)}
    results, lost = _translate(runtime, splitter, carried, scored)
    if again := {sentence: carried[sentence] | numbers for sentence, numbers in lost.items() if numbers}:
        results |= _translate(runtime, splitter, again, scored)[0]
    return results


def _translate(
    runtime: Runtime, splitter: Splitter, carried: dict[Sentence, set[str]], scored: bool
) -> tuple[dict[Sentence, Translated], dict[Sentence, set[str]]]:
    """The translations, with the words of `carried` kept from the model, and the numbers that it lost."""
    shields = {key: Shield(key[1], words) for key, words in carried.items() if words or needs_shield(key[1])}
    inputs = {key: [(key[0], text) for text in shields[key].texts] if key in shields else [key] for key in carried}
    found = _run(runtime, splitter, list(dict.fromkeys(chain.from_iterable(inputs.values()))), scored)
    results, lost = {}, {}
    for sentence, parts in inputs.items():
        text, score = found[parts[0]] if parts else ("", _LOST if carried[sentence] else 0.0)
        lost[sentence] = lost_numbers(parts[0][1], text) if parts else set()
        if shield := shields.get(sentence):
            text = shield.restore([found[part][0] for part in parts])
            # A word that is carried over may have needed translating.
            score -= len(carried[sentence]) / len(sentence[1].split())
        results[sentence] = text, score
    return results, lost


def joined(parts: Sequence[Translated]) -> Translated:
    return parts[0] if len(parts) == 1 else (join([text for text, _ in parts]), min(score for _, score in parts))


def _run(runtime: Runtime, splitter: Splitter, sentences: list[Sentence], scored: bool) -> dict[Sentence, Translated]:
    groups = splitter.pieces([(tag, normalised(text)) for tag, text in sentences])
    rows = [ids for group in groups for _, ids in group if ids]
    outputs = iter(
        () if not rows else runtime.run_scored(rows) if scored else ((ids, 0.0) for ids in runtime.run(rows))
    )

    def next_translation(source: str) -> Translated:
        ids, score = next(outputs)
        text = tidy(splitter.vocabulary.decode(ids))
        return (text, score) if text else (source, _LOST)  # the source is better than a hole

    return {
        sentence: joined([next_translation(text) if ids else (text, 0.0) for text, ids in group])
        for sentence, group in zip(sentences, groups, strict=True)
    }
