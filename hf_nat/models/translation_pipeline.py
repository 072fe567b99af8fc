"""A translation pipeline for both models. Transformers no longer has one."""

from typing import Any

from transformers import Pipeline


class TranslationPipeline(Pipeline):
    """Gives `[{"translation_text": ...}]` for a text, and one such dictionary for each text of a list.

    Keywords go to the model's `generate`. It takes one sentence to a text; `hf_nat.Translator` also splits long ones.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_feature_extractor = False

    def __call__(self, texts: Any, *args: Any, **kwargs: Any) -> Any:
        results = super().__call__(texts, *args, **kwargs)
        return [results] if isinstance(texts, str) else results

    def _sanitize_parameters(self, **options: Any) -> tuple[dict, dict, dict]:
        # Those of Transformers' old pipeline. A model has one pair of languages, and spaces come back as they were.
        for name in ("src_lang", "tgt_lang", "clean_up_tokenization_spaces"):
            options.pop(name, None)
        return {name: options.pop(name) for name in ["truncation"] if name in options}, options, {}

    def preprocess(self, text: str, truncation: Any = False) -> Any:
        limit = self.model.config.max_position_embeddings
        inputs = self.tokenizer(
            text, return_tensors="pt", **{"truncation": True, "max_length": limit} if truncation else {}
        )
        if (length := inputs["input_ids"].shape[1]) > limit:
            raise ValueError(f"A text of {length} tokens is over this model's limit of {limit}. Use hf_nat.Translator")
        return {"input_ids": inputs["input_ids"], "attention_mask": inputs["attention_mask"], "text": text}

    def _forward(self, inputs: Any, **options: Any) -> Any:
        tokens = self.model.generate(inputs["input_ids"], attention_mask=inputs["attention_mask"], **options)
        return {"tokens": tokens, "text": inputs["text"]}

    def postprocess(self, outputs: Any) -> dict[str, str]:
        if not any(map(str.isalpha, outputs["text"])):  # the model would make something up
            return {"translation_text": outputs["text"]}
        return {"translation_text": self.tokenizer.decode(outputs["tokens"][0], skip_special_tokens=True)}


def custom_pipelines() -> dict[str, Any]:
    """For a config, so that `pipeline("translation", trust_remote_code=True)` needs no hf-nat."""
    return {"translation": {"impl": "translation_pipeline.TranslationPipeline", "pt": ["AutoModelForSeq2SeqLM"]}}
