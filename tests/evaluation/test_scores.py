import re

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from hf_nat.errors import InputError
from hf_nat.evaluation import bleu, chrf, repetition_rate

SENTENCES = st.lists(st.sampled_from(["a", "b", "A", "c-d", "c", "d", "2-3", "b.", "&amp;", "狗"]), max_size=9).map(
    " ".join
)


@pytest.mark.parametrize(
    ("language", "tokenize", "hypothesis", "reference"),
    [
        ("de", "13a", "ein Hund läuft über das Gras.", "Ein Hund läuft über das Feld."),
        *((language, "zh", "我爱我的狗", "我爱我的猫") for language in ("zh", "zh-CN", "ZH", "cmn", "zho_Hans", None)),
        (None, "zh", "Tom和Mary都爱我的狗。", "Tom和Mary都爱我的猫。"),
        (None, "char", "私は犬が好きです", "私は猫が好きです"),
        (None, "13a", "The sign 犬 means a dog.", "The sign 狗 means a dog."),
        ("jav", "13a", "Asu mlayu ing suket.", "Asu mlayu ing kali."),
    ],
)
def test_the_tokeniser_follows_the_language_or_the_script(language, tokenize, hypothesis, reference):
    score = bleu([hypothesis], [reference], language)
    assert 0 < score.score == sacrebleu.corpus_bleu([hypothesis], [[reference]], tokenize=tokenize).score
    assert f"case:mixed|eff:no|tok:{tokenize}" in score.signature


@given(
    st.lists(st.tuples(SENTENCES, SENTENCES, st.none() | SENTENCES), min_size=1, max_size=4), st.sampled_from([1, 20])
)
def test_scores_and_signatures_are_sacrebleus(rows, copies):
    hypotheses, *references = zip(*(row for row in rows for _ in range(copies)), strict=True)
    for ours, theirs in ((bleu, sacrebleu.BLEU()), (chrf, sacrebleu.CHRF())):
        expected = theirs.corpus_score(hypotheses, references).score
        assert ours(hypotheses, references, "en") == (expected, str(theirs.get_signature()))


def test_compounds_count_by_their_parts():
    hypothesis, reference = "Der US-Präsident kam am Montag.", "Der US-Minister kam am Montag."
    split = [re.sub("-", " HYPHEN ", line) for line in (hypothesis, reference)]
    score = bleu([hypothesis], [reference], split_compounds=True)
    assert score.score == sacrebleu.corpus_bleu(split[:1], [split[1:]]).score != bleu([hypothesis], [reference]).score
    assert score.signature.endswith("|compounds:split")


@pytest.mark.parametrize("score", [bleu, chrf])
def test_what_cannot_be_paired_is_refused(score):
    with pytest.raises(InputError, match="2 translations .* 1 references"):
        score(["a", "b"], ["a"])
    with pytest.raises(InputError, match=r"\[1, 2\]"):
        score(["a", "b"], [["a", "b"], ["a"]])
    with pytest.raises(InputError, match="no sentences"):
        score([], [])
    for arguments in (("a", ["a"]), (["a"], "a")):
        with pytest.raises(TypeError, match="not one string"):
            score(*arguments)


def test_repetition_rate_counts_within_sentences():
    assert repetition_rate(["a a a b", "b c d e"]) == 25
    assert repetition_rate(["我的的狗"]) == 25
    assert repetition_rate(["well ... yes"]) == repetition_rate([""]) == 0
