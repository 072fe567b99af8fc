"""Confidences, and reranking by an autoregressive model."""

import math
import subprocess
import sys

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_nat import Translator
from hf_nat.errors import InputError

EASY, HARD = "A dog runs through the grass.", "Should of while whose been the would never."
SOURCES = [EASY, "A tired cyclist leans on a lamp post while his friend repairs the chain.", "Kids wave from a ferry."]


@pytest.fixture(scope="module")
def stock(shipped_secoco):
    """The mean log-probability of a translation, as Marian's own loss gives it."""
    model, tokenizer = (kind.from_pretrained(shipped_secoco) for kind in (AutoModelForSeq2SeqLM, AutoTokenizer))
    return torch.no_grad()(
        lambda source, target: -model(**tokenizer(source, text_target=target, return_tensors="pt")).loss.item()
    )


@pytest.mark.parametrize("runtime", ["ctranslate2", "torch"])
def test_an_autoregressive_confidence_is_the_models_own_probability(shipped_secoco, stock, runtime):
    [(text, score)] = Translator.from_pretrained(shipped_secoco, runtime=runtime).translate_with_scores([EASY])
    assert math.log(score) == pytest.approx(stock(EASY, text), abs=1e-3)


@pytest.mark.parametrize("runtime", ["onnx", "torch"])
def test_a_line_is_as_doubtful_as_its_worst_sentence(shipped, runtime):
    translator, lines = Translator.from_pretrained(shipped, runtime=runtime), [EASY, HARD, f"{EASY} {HARD}", ""]
    texts, (easy, hard, both, blank) = zip(*translator.translate_with_scores(lines), strict=True)
    assert list(texts) == translator.translate(lines)
    assert 0 < hard == pytest.approx(both) and hard < easy <= blank == 1


def test_the_command_puts_the_score_first(shipped):
    command = [sys.executable, "-m", "hf_nat", "translate", shipped, "--scores"]
    [(text, score)] = Translator.from_pretrained(shipped).translate_with_scores([EASY])
    assert subprocess.check_output(command, input=f"{EASY}\n\n", encoding="utf-8") == f"{score:.4f}\t{text}\n1.0000\t\n"


def test_the_reranker_picks_the_candidate_that_it_finds_likeliest(shipped, shipped_secoco, stock):
    options = {"runtime": "torch", "length_offset": 0}
    reranked = Translator.from_pretrained(shipped, reranker=shipped_secoco, **options).translate(SOURCES)
    offsets = (options | {"length_offset": offset} for offset in (0, 1.5, -1.5, 3, -3))
    candidates = list(
        zip(*(Translator.from_pretrained(shipped, **own).translate(SOURCES) for own in offsets), strict=True)
    )
    assert any(len(set(group)) > 1 for group in candidates)
    for source, group, found in zip(SOURCES, candidates, reranked, strict=True):
        assert found == max(group, key=lambda text: stock(source, text))
    assert Translator.from_pretrained(shipped, reranker=shipped_secoco).translate([EASY]) == reranked[:1]


def test_a_cmlm_cannot_rerank(shipped):
    with pytest.raises(InputError, match="Marian or Secoco model as the reranker"):
        Translator.from_pretrained(shipped, reranker=shipped)
