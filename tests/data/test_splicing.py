from hypothesis import given
from hypothesis import strategies as st

from hf_nat.data.splicing import spliced

SENTENCES = st.lists(st.lists(st.sampled_from("abcde"), min_size=1, max_size=5).map(" ".join), max_size=5)


@given(SENTENCES, st.integers(1, 30))
def test_each_sentence_is_new_and_joins_two_at_a_shared_word(sentences, count):
    rows = [sentence.split() for sentence in sentences]
    possible = {
        " ".join(first[:end] + second[start:])
        for first in rows
        for second in rows
        for end in range(1, len(first))
        for start in range(1, len(second))
        if first[end - 1] == second[start - 1]
    }
    made = spliced(sentences, count, 1)
    assert set(made) <= possible - set(sentences) and len(set(made)) == len(made) <= count
    assert made == spliced(sentences, count, 1)


def test_every_splice_is_found_in_a_small_corpus():
    assert set(spliced(["Tom likes tea.", "Mary likes dogs."], 50, 0)) == {"Tom likes dogs.", "Mary likes tea."}
    assert set(spliced(["我喜欢茶。", "他喜欢狗。"], 50, 0)) == {"我喜欢狗。", "他喜欢茶。"}
    assert spliced(["No word", "is shared"], 50, 0) == []
