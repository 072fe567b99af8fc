from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_nat.errors import InputError
from hf_nat.evaluation import EditScores, edit_scores, word_errors

WORDS = st.lists(st.sampled_from(["a", "bb", "cc", ",", "狗"]), max_size=6).map(tuple)


@cache
def distance(first, second):
    if not first or not second:
        return len(first) + len(second)
    replaced = distance(first[1:], second[1:]) + (first[0] != second[0])
    return min(replaced, distance(first[1:], second) + 1, distance(first, second[1:]) + 1)


@given(st.lists(st.tuples(WORDS, WORDS), max_size=3))
def test_word_errors_are_the_levenshtein_distance(rows):
    texts, clean = ([" ".join(row[side]) for row in rows] for side in (0, 1))
    assert word_errors(texts, clean) == sum(distance(*row) for row in rows)


@pytest.mark.parametrize(
    ("text", "clean", "errors"),
    [
        ("Hello ,  world !", "Hello, world!", 0),
        ("Hello world", "Hello, world!", 2),
        ("我 爱Tom 的狗", "我爱 Tom的狗", 0),
        ("爱狗", "我爱我的狗。", 4),
        ("la\u0308uft", "läuft", 0),
        ("किताब", "कातिब", 1),
    ],
)
def test_what_a_word_is(text, clean, errors):
    assert word_errors([text], [clean]) == errors


@given(st.sets(st.integers(0, 11), min_size=1), st.sets(st.integers(0, 11), min_size=1))
def test_precision_and_recall_are_those_of_the_sets_of_edits(made, needed):
    """An even number deletes that word of the noisy line, and an odd one inserts that word into it."""

    def line(edits):
        return " ".join(f"w{index}" for index in range(12) if (index in edits) == index % 2)

    scores, right = edit_scores([line(set())], [line(made)], [line(needed)]), len(made & needed)
    assert (scores.precision, scores.recall) == pytest.approx((100 * right / len(made), 100 * right / len(needed)))
    assert scores.f1 == pytest.approx(200 * right / (len(made) + len(needed)))


@given(WORDS, WORDS, WORDS)
def test_scores_stay_in_range_and_a_perfect_repair_is_perfect(noisy, corrected, clean):
    noisy, corrected, clean = ([" ".join(line)] for line in (noisy, corrected, clean))
    scores = edit_scores(noisy, corrected, clean)
    assert 0 <= min(scores.precision, scores.recall) <= scores.f1 + 1e-9 and max(scores.precision, scores.recall) <= 100
    assert edit_scores(noisy, clean, clean).f1 == 100


def test_a_worked_example():
    noisy = ["We has things to to do", "yes he can", "All is well."]
    corrected = ["We had things to do", "yes he, can", "All is well!"]
    clean = ["We have things to do", "yes, he can", "All is well."]
    # Six edits made and four needed. Only the deletions of "has" and of one "to" are both. 3 errors became 4.
    assert edit_scores(noisy, corrected, clean, [2, 1, 3]) == EditScores(100 / 3, 50, 40, -100 / 3, 100, 2)
    assert edit_scores(noisy, noisy, clean) == EditScores(100, 0, 0, 0, 0, None)


def test_unequal_lists_are_refused():
    with pytest.raises(InputError, match="texts has 1, clean has 2"):
        word_errors(["a"], ["a", "b"])
    with pytest.raises(InputError, match="rounds has 0"):
        edit_scores(["a"], ["a"], ["a"], [])
