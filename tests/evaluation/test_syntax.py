import pytest
import sacrebleu

from hf_nat.errors import InputError
from hf_nat.evaluation.syntax import NO_TREE, syntactic_levels, syntax_bleu

PIZZA = "(S (NP (PRP I)) (VP (VBD ate) (NP (NN pizza)) (NP (DT this) (NN afternoon))) (. .))"


@pytest.mark.parametrize("text", [PIZZA, f"(ROOT {PIZZA})", f"( {PIZZA} )", f"(TOP{PIZZA})".replace(" (", "\n  (")])
def test_figure_4_of_the_paper(text):
    assert list(syntactic_levels(text.splitlines())) == [("PRP VBD NN DT NN .", "PRP VBD NP NP .", "NP VP .", "S")]


def test_shallow_failed_and_very_deep_trees():
    deep = "(X " * 3000 + "(NN a)" + ")" * 3000
    trees = list(syntactic_levels(["(ROOT (NP (NN Hello)))", "", "(())", "()", deep]))
    assert trees == [("NN", "NP", "NP", "NP"), NO_TREE, NO_TREE, ("NN", "X", "X", "X")]


@pytest.mark.parametrize(
    ("line", "cause"), [(PIZZA[:-1], "never closed"), (PIZZA + ")", "outside any tree"), ("I ate.", "outside any tree")]
)
def test_a_broken_tree_is_refused_with_its_line(line, cause):
    with pytest.raises(InputError, match=f"trees.txt, line 2: .*{cause}"):
        list(syntactic_levels([PIZZA, line, PIZZA], "trees.txt"))


def test_each_level_has_the_bleu_of_its_tags():
    ours, reference = syntactic_levels([PIZZA.replace("(NN pizza)", "(NNS chips)"), PIZZA])
    first = sacrebleu.corpus_bleu(["PRP VBD NNS DT NN ."], [["PRP VBD NN DT NN ."]]).score
    assert syntax_bleu([ours], [[reference]]) == pytest.approx({1: first, 2: 100, 3: 100, 4: 100})
