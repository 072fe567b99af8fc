"""The shape of a Secoco model."""

from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import MarianConfig

from .formats import FORMAT_VERSION, current_format
from .translation_pipeline import custom_pipelines


@strict
class SecocoConfig(MarianConfig):
    """`MarianConfig`, and what calibration stores.

    Args:
        edit_thresholds: How sure the heads must be of each kind of edit, and how familiar the text.
        lexicon_bytes: The size of the stored list of the training text's words.
        format_version: The version of the stored checkpoint.
    """

    model_type = "secoco"

    edit_thresholds: dict[str, float | int] | None = None
    lexicon_bytes: int = 0
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        self.format_version = current_format(self.format_version)
        kwargs.pop("model_type", None)  # a Marian checkpoint's would hide ours
        super().__post_init__(**kwargs | {"custom_pipelines": custom_pipelines()})
