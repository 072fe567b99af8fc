import random

import pytest
from sacrebleu import BLEU
from sacrebleu.significance import PairedTest

from hf_nat.evaluation import paired_bootstrap


def garbled(lines, rate, seed):
    generator = random.Random(seed)
    return [" ".join("x" if generator.random() < rate else word for word in line.split()) for line in lines]


def test_the_p_values_are_sacrebleus(pairs, monkeypatch):
    monkeypatch.delenv("SACREBLEU_SEED", raising=False)
    references = [target for _, target in pairs[:101]]
    baseline = garbled(references, 0.2, 0)
    others = {"alike": garbled(references, 0.2, 1), "worse": garbled(references, 0.5, 2)}
    _, results = PairedTest([("", baseline), *others.items()], {"": BLEU()}, [references], test_type="bs")()
    ours = paired_bootstrap(baseline, others, references)
    assert list(ours.values()) == pytest.approx([result.p_value for result in results["BLEU"][1:]])
    assert ours["worse"] < 0.01 and ours["alike"] > 0.05


def test_a_copy_or_a_single_sentence_proves_nothing():
    lines = ["a b c d e", "f g h i j"]
    assert paired_bootstrap(lines, {"copy": lines}, ["a b c d x", "f g h i j"]) == {"copy": 1}
    assert paired_bootstrap(lines[:1], {"other": lines[1:]}, lines[:1]) == {"other": 1}
    assert paired_bootstrap(lines, {}, lines) == {}
