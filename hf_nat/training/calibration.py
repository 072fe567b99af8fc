"""Teaching trained edit heads when to leave text alone."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from rapidfuzz.distance import LCSseq

from ..data.cooccurrence import spread_examples
from ..data.noise import Noise
from ..data.vocabulary import vocabulary_of
from ..translation.correction import Corrector
from ..translation.lexicon import Lexicon, keys_of
from ..translation.repairs import KINDS
from ..translation.splitting import Splitter
from ..translation.torch_runtime import torch_proposer

_LEXICON_SENTENCES, _VALIDATION_SENTENCES = 300_000, 3000  # at most
_UNFAMILIAR = 0.06  # the share of validation lines that may be taken for another domain's
_LEAST_FAMILIARITY = 0.5


def calibrate(
    model: Any, tokenizer: Any, clean_text: Iterable[str], validation: Sequence[str], fillers: Iterable[str] = ()
) -> None:
    """Store the words of `clean_text` in the model, and thresholds at which `validation` is all but left alone."""
    heads, splitter = model.edit_heads, Splitter(vocabulary_of(tokenizer), model.config.to_dict())
    lexicon = Lexicon.from_array(heads.lexicon.cpu().numpy())
    lexicon = lexicon.with_text(clean_text, (" ".join(keys_of(filler)) for filler in fillers))
    heads.lexicon = torch.from_numpy(lexicon.to_array()).to(model.device)
    model.config.lexicon_bytes = len(heads.lexicon)

    pieces = [piece for text in validation for piece in splitter.locate(text)]
    if not pieces:
        raise ValueError("Calibration needs validation sentences with words in them")
    typical = np.quantile([lexicon.familiarity(piece.text) for piece in pieces], _UNFAMILIAR, method="lower")
    thresholds = {"familiarity": max(_LEAST_FAMILIARITY, float(typical))}
    repairs = Corrector(torch_proposer(model), splitter, lexicon, thresholds).repairs(pieces)
    for kind, (least, harm, _) in KINDS.items():
        surest = [max((repair.confidence for repair in line if repair.kind == kind), default=least) for line in repairs]
        thresholds[kind] = float(np.quantile(surest, 1 - harm, method="higher"))
    model.config.edit_thresholds = thresholds


def calibrate_on_examples(model: Any, tokenizer: Any, noise: Noise | None, train: Any, validation: Any) -> None:
    """`calibrate` on a trainer's data sets. With no validation set, every twentieth training source stands in."""
    vocabulary = vocabulary_of(tokenizer)

    def sources(examples: Any, most: int) -> list[tuple[str, str]]:
        """Each source as given, and clean."""
        found = []
        for example in spread_examples(examples, most):
            given, clean = (example.get(name) for name in ("input_ids", "clean_input_ids"))
            text = vocabulary.decode(list(given), target=False)
            found.append((text, text if clean is None else vocabulary.decode(list(clean), target=False)))
        return found

    pairs = sources(train, _LEXICON_SENTENCES)
    known = [clean for _, clean in pairs]
    if validation is None or isinstance(validation, dict):
        held_out = known[::20][:_VALIDATION_SENTENCES]
        known = sorted(set(known) - set(held_out))
    else:
        held_out = [clean for _, clean in sources(validation, _VALIDATION_SENTENCES)]
    listed = noise.words.get("fillers", ()) if noise and noise.rates.get("fillers") else ()
    calibrate(model, tokenizer, known, held_out, [*listed, *_dropped_by_people(pairs, known)])


def _dropped_by_people(pairs: list[tuple[str, str]], clean_text: list[str]) -> set[str]:
    """Words that real corrections delete more than once, and that clean text never has."""
    counts: Counter[str] = Counter()
    for noisy, clean in (map(keys_of, pair) for pair in pairs if pair[0] != pair[1]):
        steps = list(LCSseq.opcodes(noisy, clean))
        for before, step, after in zip([None, *steps], steps, [*steps[1:], None], strict=False):
            if step.tag == "delete" and all(other is None or other.tag == "equal" for other in (before, after)):
                counts.update(noisy[step.src_start : step.src_end])
    found = {word for word, count in counts.items() if count > 1}
    return found and found.difference(*map(keys_of, clean_text))
