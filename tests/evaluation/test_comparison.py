import pytest
import sacrebleu

from hf_nat.evaluation import bleu, paired_bootstrap
from hf_nat.evaluation.comparison import System, compare

LENGTHS = (5, 9, 10, 19, 70)
REFERENCES = [" ".join(f"w{index}" for index in range(length)) for length in LENGTHS]
GOOD = [line.replace("w4", "w4-x") if row == 2 else line for row, line in enumerate(REFERENCES)]
BAD = [line.replace("w2", "w1") if row else "nothing" for row, line in enumerate(REFERENCES)]


@pytest.mark.parametrize("references", [[REFERENCES], [REFERENCES, [f"w1 w1 a-b {line}" for line in REFERENCES]]])
def test_every_number_agrees_with_scoring_alone(references):
    comparison = compare([System("good", GOOD), System("bad", BAD)], references)
    assert comparison.sentences_by_length == {"0-9": 2, "10-19": 2, "50+": 1}
    for scores, lines in zip(comparison.systems, (GOOD, BAD), strict=True):
        expected = sacrebleu.corpus_bleu(lines, references)
        assert (scores.bleu, scores.length_ratio) == (expected.score, expected.ratio)
        assert list(scores.ngram_accuracy.values()) == pytest.approx(expected.precisions)
        assert scores.chrf == sacrebleu.corpus_chrf(lines, references).score
        assert scores.compound_bleu == bleu(lines, references, split_compounds=True).score
        assert list(scores.bleu_by_length.values()) == [
            sacrebleu.corpus_bleu(lines[rows], [each[rows] for each in references]).score
            for rows in (slice(2), slice(2, 4), slice(4, 5))
        ]
    assert [s.p_value for s in comparison.systems] == [None, paired_bootstrap(GOOD, {"": BAD}, references)[""]]


def test_accuracy_is_not_smoothed_and_repeats_are_counted_before_deduplication():
    (scores,) = compare([System("", ["a b x d"], before_deduplication=["a b b x d"])], ["a b c d"]).systems
    assert scores.ngram_accuracy == {1: 75, 2: 100 / 3, 3: 0, 4: 0} and scores.repetition_rate == 20


def test_the_examples_are_where_systems_differ_most_or_one_fails():
    first, *rest = compare([System("good", GOOD), System("bad", BAD)], REFERENCES, sources=list("abcde")).examples
    assert first == (1, "a", REFERENCES[:1], [GOOD[0], "nothing"], [100, 0])
    gaps = [abs(example.chrf[0] - example.chrf[1]) for example in rest]
    assert len(gaps) == 4 and gaps == sorted(gaps, reverse=True)
    assert [example.line for example in compare([System("good", GOOD)], REFERENCES).examples] == [3]
    assert not compare([System("bad", BAD)] * 2, REFERENCES).examples
