import numpy as np
import pytest

from hf_nat import Translator
from hf_nat.errors import InputError
from hf_nat.translation.known_words import FILE, NAMES, KnownWords

PAIRS = [("Two children play with a snow ball in Germany.", "Zwei Kinder spielen.")] * 30 + [("I met Obama.", "Obama")]


@pytest.mark.parametrize(
    ("sentence", "foreign"),
    [
        ("Two CHILDREN play in germany", set()),
        ("Tow chidlren plai wth a snow balll in Germny", set()),
        ("Two playing snowball witha", set()),
        (
            "Obama met Kowalczyk and B52 in Åre with a 3rd parliament",
            {"Obama", "Kowalczyk", "and", "B52", "Åre", "parliament"},
        ),
        ("O'Neil couldn't play with Obama's ball", {"O'Neil", "Obama"}),
        ("我见过Kowalczyk。", {"Kowalczyk"}),
    ],
)
def test_only_words_with_no_basis_are_carried(sentence, foreign):
    assert KnownWords().with_pairs(PAIRS).foreign(sentence) == foreign


def test_a_german_compound_is_no_name_and_a_level_can_leave_plain_words():
    known = KnownWords(level=NAMES, language="de").with_pairs([("Eine Bank aus Holz", "A bench of wood")])
    assert known.foreign("Eine Holzbank aus Kowalczyk schimmert") == {"Kowalczyk"}


def test_the_file_keeps_no_word_and_is_refused_if_damaged_or_newer(tmp_path):
    (known := KnownWords().with_pairs(PAIRS)).save(tmp_path)
    assert KnownWords.load(tmp_path, "en") == known and b"children" not in (tmp_path / FILE).read_bytes()
    np.savez(tmp_path / FILE, format_version=9, hashes=[], level=1)
    with pytest.raises(InputError, match="later hf-nat"):
        KnownWords.load(tmp_path, "en")
    (tmp_path / FILE).write_bytes((tmp_path / FILE).read_bytes()[:50])
    with pytest.raises(InputError, match="damaged"):
        KnownWords.load(tmp_path, "en")


@pytest.mark.parametrize("name", ["shipped", "shipped_secoco"])
def test_the_shipped_models_carry_names_and_numbers(name, request):
    words = ["Kowalczyk", "Ngozi Okonjo-Iweala", "Łódź", "1100", "3.75", "quokka"]
    sources = [f"A man is standing next to {word} in a park." for word in words]
    outputs = Translator.from_pretrained(request.getfixturevalue(name)).translate(sources)
    assert all(f" {word}" in output and "Ein Mann" in output for word, output in zip(words, outputs, strict=True))
