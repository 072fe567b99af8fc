"""The scores as `evaluate.Metric` classes. Unlike those of `evaluate.load`, they need no Hub."""

from dataclasses import asdict
from typing import Any

try:
    import evaluate
except ModuleNotFoundError as error:
    raise ImportError("The metric classes need the evaluate library: pip install 'hf-nat[evaluate]'") from error
from datasets import Features, List, Value

from ..errors import InputError
from .corrections import edit_scores
from .scorer import References
from .scores import bleu, chrf, repetition_rate

_TEXT = Value("string")
_TRANSLATIONS = [Features(predictions=_TEXT, references=List(_TEXT)), Features(predictions=_TEXT, references=_TEXT)]


class _Metric(evaluate.Metric):
    _FEATURES: Any = _TRANSLATIONS

    def __init__(self, **options: Any) -> None:
        # In memory, two runs on one machine cannot meet in the same cache file. Only several processes need that file.
        super().__init__(**{"keep_in_memory": options.get("num_process", 1) == 1} | options)

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(description=type(self).__doc__, citation="", features=self._FEATURES)


class BleuMetric(_Metric):
    """sacreBLEU. Each prediction has one reference or a list of them. Takes `language` and `split_compounds`."""

    def _compute(self, predictions: list[str], references: list[Any], **options: Any) -> dict[str, Any]:
        score = bleu(predictions, _by_list(references), **options)
        return {"bleu": score.score, "bleu_signature": score.signature}


class ChrfMetric(_Metric):
    """chrF. Each prediction has one reference or a list of them."""

    def _compute(self, predictions: list[str], references: list[Any], language: str | None = None) -> dict[str, Any]:
        score = chrf(predictions, _by_list(references), language)
        return {"chrf": score.score, "chrf_signature": score.signature}


class RepetitionMetric(_Metric):
    """The percentage of words that repeat the word before."""

    _FEATURES = Features(predictions=_TEXT)

    def _compute(self, predictions: list[str]) -> dict[str, float]:
        return {"repetition_rate": repetition_rate(predictions)}


class EditMetric(_Metric):
    """Edit precision and recall of corrections (predictions) of noisy text (sources) against clean (references)."""

    _FEATURES = Features(sources=_TEXT, predictions=_TEXT, references=_TEXT)

    def _compute(self, sources: list[str], predictions: list[str], references: list[str]) -> dict[str, float]:
        scores = asdict(edit_scores(sources, predictions, references))
        return {name: value for name, value in scores.items() if value is not None}


def _by_list(references: list[Any]) -> References:
    """`evaluate` groups references by sentence, and sacreBLEU by translator."""
    groups = [[group] if isinstance(group, str) else group for group in references]
    if not all(groups):
        raise InputError(f"Prediction {groups.index([])} has no reference")
    most = max(map(len, groups), default=0)
    return [[group[index] if index < len(group) else None for group in groups] for index in range(most)]
