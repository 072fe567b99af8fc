import importlib
import sys

import evaluate
import pytest
import sacrebleu

from hf_nat.evaluation.metrics import BleuMetric, ChrfMetric, EditMetric, RepetitionMetric

PREDICTIONS = ["the dog runs on on the grass", "a cat sleeps in the sun"]
FIRST, SECOND = ["the dog runs on the grass", "a cat sleeps in a box"], ["a dog runs on on grass", None]


@pytest.mark.parametrize(
    ("references", "lists"), [(FIRST, [FIRST]), ([[FIRST[0], SECOND[0]], [FIRST[1]]], [FIRST, SECOND])]
)
def test_combined_metrics_gather_batches(references, lists):
    metrics = evaluate.combine([BleuMetric(), ChrfMetric(), RepetitionMetric()])
    for row in range(2):
        metrics.add_batch(predictions=PREDICTIONS[row : row + 1], references=references[row : row + 1])
    results = metrics.compute()
    assert results["bleu"] == sacrebleu.corpus_bleu(PREDICTIONS, lists).score
    assert results["chrf"] == sacrebleu.corpus_chrf(PREDICTIONS, lists).score
    assert results["repetition_rate"] == 100 / 13


def test_options_and_sources_are_passed_on():
    assert "tok:zh" in BleuMetric().compute(predictions=["a"], references=["a"], language="zh")["bleu_signature"]
    results = EditMetric().compute(sources=["a a b b"], predictions=["a b b"], references=["a b"])
    assert (results["precision"], results["recall"]) == (100, 50)


def test_without_the_library_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "evaluate", None)
    monkeypatch.delitem(sys.modules, "hf_nat.evaluation.metrics")
    with pytest.raises(ImportError, match=r"hf-nat\[evaluate\]"):
        importlib.import_module("hf_nat.evaluation.metrics")
