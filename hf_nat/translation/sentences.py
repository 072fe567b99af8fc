"""From sentences to their translations: through shields and pieces to a runtime, and back."""

from collections.abc import Iterable, Sequence

from .runtimes import Runtime
from .shielding import Shield, lost_numbers, needs_shield
from .splitting import Splitter, join, normalised, tidy

Sentence = tuple[str, str]  # any language tag, and the text
Translated = tuple[str, float]  # the text, and the mean log-probability of its worst piece if that was asked for

_LOST = -100.0  # the score of a piece for which the model wrote nothing


def translate_sentences(
    runtime: Runtime, splitter: Splitter, sentences: Iterable[Sentence], scored: bool
) -> dict[Sentence, Translated]:
    """Each different sentence is translated once, or twice if it loses a number, which then gets a stand-in."""

    def translate(shields: dict[Sentence, Shield], plain: list[Sentence]) -> dict[Sentence, Translated]:
        parts = [(tag, text) for (tag, _), shield in shields.items() for text in shield.texts]
        found = _run(runtime, splitter, list(dict.fromkeys(plain + parts)), scored)
        restored = {}
        for (tag, text), shield in shields.items():
            translations = [found[tag, part] for part in shield.texts]
            score = translations[0][1] if translations else 0.0
            restored[tag, text] = shield.restore([text for text, _ in translations]), score
        return {sentence: found[sentence] for sentence in plain} | restored

    foreign = {sentence: splitter.foreign_words(sentence[1]) for sentence in dict.fromkeys(sentences)}
    shields = {key: Shield(key[1], words) for key, words in foreign.items() if words or needs_shield(key[1])}
    found = translate(shields, [sentence for sentence in foreign if sentence not in shields])
    lost = {sentence: lost_numbers(sentence[1], text) for sentence, (text, _) in found.items()}
    again = {key: Shield(key[1], foreign[key] | numbers) for key, numbers in lost.items() if numbers}
    return found | translate(again, []) if again else found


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
