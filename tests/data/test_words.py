import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_nat.data.words import apply_edits, deletion, insertion, split_words


@given(st.text())
def test_the_words_are_all_of_the_text_but_its_spaces(text):
    words = split_words(text)
    assert all(text[word.start : word.end] == word.text for word in words)
    assert "".join("".join(word.text for word in words).split()) == "".join(text.split())


@pytest.mark.parametrize(
    "literal",
    [
        "1,100.5",
        "R2D2",
        "https://a.b/c?d=e",
        "a.b@c.de",
        '<a href="x y">',
        "{user name}",
        "%s",
        ">>deu<<",
        "#tag",
        "...",
    ],
)
def test_a_literal_is_one_piece(literal):
    found = [(word.text, word.kind) for word in split_words(f"man's {literal}, 我们")]
    assert found == [("man's", "word"), (literal, "literal"), (",", "mark"), ("我", "word"), ("们", "word")]


@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        ("a b c", 0, "b c"),
        ("a b c", 1, "a c"),
        ("a b.", 1, "a."),
        ('"a b"', 1, '"b"'),
        ("a, b", 1, "a b"),
        ("a,b", 1, "a b"),
        ("你好，再见", 2, "你好再见"),
    ],
)
def test_a_deletion_leaves_natural_spacing(text, word, expected):
    assert apply_edits(text, [deletion(text, *split_words(text)[word][:2])]) == expected


@pytest.mark.parametrize(
    ("text", "place", "new", "expected"),
    [
        ("b", 0, "a", "a b"),
        ("a c", 2, "b", "a b c"),
        ("a.", 1, "b", "a b."),
        ("a b", 2, ",", "a, b"),
        ("你好", 1, "们", "你们好"),
    ],
)
def test_an_insertion_leaves_natural_spacing(text, place, new, expected):
    assert apply_edits(text, [insertion(text, place, new)]) == expected
