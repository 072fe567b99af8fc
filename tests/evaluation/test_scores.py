import pytest
import sacrebleu

from hf_nat.evaluation import bleu, repetition_rate


@pytest.mark.parametrize(
    ("language", "tokenize", "hypothesis", "reference"),
    [
        ("de", "13a", "ein Hund läuft über das Gras.", "Ein Hund läuft über das Feld."),
        ("zh", "zh", "我爱我的狗", "我爱我的猫"),
    ],
)
def test_bleu_is_sacrebleu(language, tokenize, hypothesis, reference):
    score = bleu([hypothesis], [reference], language)
    assert 0 < score.score == sacrebleu.corpus_bleu([hypothesis], [[reference]], tokenize=tokenize).score
    assert f"case:mixed|eff:no|tok:{tokenize}" in score.signature


def test_repetition_rate_counts_within_sentences():
    assert repetition_rate(["a a a b", "b c d e"]) == 25
    assert repetition_rate([""]) == 0
