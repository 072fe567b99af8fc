"""BLEU of the sequences of tags at each level of constituency trees, which measures the order of phrases."""

import re
from collections.abc import Iterable, Iterator, Sequence

from sacrebleu import BLEU

from ..errors import InputError
from .scorer import Scorer

LEVELS = (1, 2, 3, 4)
Levels = tuple[str, ...]  # the tags of one sentence at each level
NO_TREE: Levels = ("",) * len(LEVELS)

_TOKEN = re.compile(r"\(\s*([^\s()]*)|\)|[^\s()]+")  # an opening bracket with its tag, a closing one, or a word
_WRAPPERS = ("", "ROOT", "TOP")


def syntactic_levels(lines: Iterable[str], name: str = "the parses") -> Iterator[Levels]:
    """The levels of each Penn Treebank tree in the text. A tree may take several lines."""
    nodes: list[tuple[int, str]] = []  # depth and tag, in reading order
    depth = start = 0
    for number, line in enumerate(lines, 1):
        for token in _TOKEN.finditer(line):
            if token[1] is not None:
                start = start if depth else number
                nodes.append((depth, token[1]))
                depth += 1
            elif not depth:
                raise InputError(f"{name}, line {number}: {token[0][:40]!r} is outside any tree such as (S (NP ...))")
            elif token[0] == ")":
                depth -= 1
                if not depth:
                    yield _levels(nodes)
                    nodes = []
    if depth:
        raise InputError(f"{name}, line {start}: the tree that starts here is never closed")


def syntax_bleu(hypotheses: Sequence[Levels], references: Sequence[Sequence[Levels]]) -> dict[int, float]:
    """The BLEU of each level, against one or more lists of references."""
    scores = {}
    for index, level in enumerate(LEVELS):
        # Near the root, no sentence may have four tags. Plain BLEU would then be 0 even for a perfect match.
        metric = BLEU(tokenize="none", force=True, effective_order=True)
        scorer = Scorer(metric, [[tree[index] for tree in trees] for trees in references])
        scores[level] = scorer.score([tree[index] for tree in hypotheses]).score
    return scores


def _levels(nodes: list[tuple[int, str]]) -> Levels:
    """Level 1 is the parts of speech. Each further level cuts off the deepest row that is left of the tree."""
    top = int(nodes[0][1] in _WRAPPERS)
    bottom = max(depth for depth, _ in nodes)
    following = [*(depth for depth, _ in nodes[1:]), 0]

    def tags(cut: int) -> Iterator[str]:
        for (depth, tag), next_depth in zip(nodes, following, strict=True):
            if tag and depth >= top and (depth == cut or next_depth <= depth < cut):
                yield tag

    return tuple(" ".join(tags(max(top, bottom + 1 - level))) for level in LEVELS)
