from functools import cache

from hypothesis import given
from hypothesis import strategies as st
from transformers import DataCollatorForSeq2Seq

from hf_nat import Noise
from hf_nat.data.edit_script import edit_rounds
from hf_nat.data.noisy_pairs import EditCollator, NoisyPairs

SENTENCES = st.lists(st.integers(1, 4), max_size=9).map(lambda tokens: (*tokens, 0))


@cache
def fewest_edits(noisy, clean):
    if not noisy or not clean:
        return len(noisy) + len(clean)
    if noisy[0] == clean[0]:
        return fewest_edits(noisy[1:], clean[1:])
    return 1 + min(fewest_edits(noisy[1:], clean), fewest_edits(noisy, clean[1:]))


@given(SENTENCES, SENTENCES)
def test_replaying_the_script_gives_the_clean_tokens_in_the_fewest_edits(noisy, clean):
    tokens, edits = list(noisy), 0
    for step in edit_rounds(noisy, clean):
        assert step.input_ids == tokens
        for place in reversed(range(len(tokens))):
            if step.deletions[place]:
                del tokens[place]
            if step.insertions[place] >= 0:
                tokens.insert(place, step.insertions[place])
        edits += sum(step.deletions) + sum(token >= 0 for token in step.insertions)
    assert tokens == list(clean) and edits == fewest_edits(noisy, clean)


def test_the_papers_figure_and_an_insertion_before_the_first_token():
    a, b, c, d = 1, 2, 3, 4
    assert list(edit_rounds([a, b, b, d, 0], [a, b, c, d, 0])) == [
        ([a, b, b, d, 0], [0, 0, 1, 0, 0], [-1, -1, c, -1, -1])
    ]
    assert [step.insertions for step in edit_rounds([c, 0], [a, b, c, 0])] == [[a, -1], [-1, b, -1]]


def test_noise_is_seeded_fresh_each_epoch_and_mixed_with_clean_text(pairs, tokenizer):
    examples = [tokenizer(source, text_target=target) for source, target in pairs]
    noisy, again = (NoisyPairs(examples, tokenizer, Noise({"repeat": 0.5}, {}), 0.3) for _ in range(2))
    first, second = list(noisy), [noisy[index + len(noisy)] for index in range(len(noisy))]
    assert first == list(again) != second
    again.set_epoch(1)
    assert second == list(again)
    assert 60 < sum(not any(row["deletions"]) for row in first) < 120
    assert [(row["clean_input_ids"], row["labels"]) for row in first] == [
        (e["input_ids"], e["labels"]) for e in examples
    ]


def test_a_real_pair_gets_its_own_edits_beside_its_tokens_on_either_padding_side(tokenizer, monkeypatch):
    real = [{"input_ids": [7, 7, 0], "clean_input_ids": [7, 0]}, {"input_ids": [8, 0], "clean_input_ids": [9, 8, 0]}]
    monkeypatch.setattr(tokenizer, "padding_side", "left")
    batch = EditCollator(DataCollatorForSeq2Seq(tokenizer))(list(NoisyPairs(real, tokenizer, Noise.load(), 0)))
    assert batch["deletions"].tolist() == [[0, 1, 0], [-100, 0, 0]]
    assert batch["insertions"].tolist() == [[-1, -1, -1], [-100, 9, -1]]
