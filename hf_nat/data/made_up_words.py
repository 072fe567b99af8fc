"""Names, numbers, codes and words that no corpus has."""

from collections.abc import Container, Sequence
from random import Random
from string import ascii_uppercase, digits

from .words import STAND_INS

_ONSETS = "b c d f g h j k l m n p q r s t v w x y z br ch dr gh gr kh kr ll mm nn ph sch sh ss st sz th tr tt zh"
_VOWELS = "a a e e i i o o u y ai au ee ei ia ie oo ou"
_ACCENTED = "áàäãåçčéèëěíïłñóöøřšúüýž"


def made_up_word(generator: Random, stock: Sequence[str], known: Container[str]) -> str:
    """`stock` has real words to splice. A name or a word is never, in lower case, among the `known`."""
    kind = generator.choices(("stand-in", "name", "names", "word", "number", "code"), (35, 24, 4, 6, 25, 6))[0]
    if kind == "stand-in":
        return generator.choices(STAND_INS, [0.6**rank for rank in range(len(STAND_INS))])[0]
    if kind == "number":
        return _number(generator)
    if kind == "code":
        letters = "".join(generator.choices(ascii_uppercase, k=generator.choice((1, 1, 2, 3, 3, 4, 5))))
        return letters + _digits(generator, generator.choice((0, 0, 0, 1, 2, 3)))
    words = []
    for _ in range(1 + (kind == "names")):
        word = _spliced(generator, stock) if stock and generator.random() < 0.6 else _syllables(generator)
        while word in known or len(word) < (6 if kind == "word" else 3):  # a short new word looks like a typo
            word += "".join(_syllable(generator))
        words.append(word if kind == "word" else word.capitalize())
    return generator.choice("   -").join(words)


def _spliced(generator: Random, stock: Sequence[str]) -> str:
    first, second = generator.choices(stock, k=2)
    return first[: generator.randint(2, 6)] + second[-generator.randint(1, 6) :]


def _syllable(generator: Random) -> list[str]:
    return [generator.choice(group.split()) for group in (_ONSETS, _VOWELS)]


def _syllables(generator: Random) -> str:
    parts = [part for _ in range(generator.randint(2, 4)) for part in _syllable(generator)]
    if generator.random() < 0.2:
        parts[generator.randrange(len(parts))] = generator.choice(_ACCENTED)
    return "".join(parts[generator.random() < 0.2 : len(parts) - (generator.random() < 0.5)])


def _number(generator: Random) -> str:
    number = generator.choice(digits[1:]) + _digits(generator, generator.choice((0, 1, 1, 2, 2, 3, 3, 3, 4, 5, 6)))
    if len(number) <= 3 and generator.random() < 0.25:
        number += generator.choice(".,.,:-") + _digits(generator, generator.randint(1, 3))
    return number if len(number) > 1 else number + generator.choice(digits)  # one digit may rightly be spelt out


def _digits(generator: Random, count: int) -> str:
    """With many zeros and runs, as real numbers have."""
    drawn = generator.choices(digits, (3, 1, 1, 1, 1, 1, 1, 1, 1, 1), k=count)
    return "".join(drawn[index - (index > 0 and generator.random() < 0.2)] for index in range(count))
