"""The models. Importing this package registers them with the Auto classes, and registers the pipeline.

These files import only each other, torch and transformers, so that they can be copied into a Hub repository.
"""

from transformers import AutoConfig, AutoModelForSeq2SeqLM
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration_cmlm import CMLMConfig
from .configuration_secoco import SecocoConfig
from .modeling_cmlm import CMLMForConditionalGeneration
from .modeling_secoco import SecocoForConditionalGeneration
from .translation_pipeline import TranslationPipeline

for _model in (CMLMForConditionalGeneration, SecocoForConditionalGeneration):
    AutoConfig.register(_model.config_class.model_type, _model.config_class)
    AutoModelForSeq2SeqLM.register(_model.config_class, _model)
    # So that every save writes the code beside the weights.
    _model.config_class.register_for_auto_class()
    _model.register_for_auto_class("AutoModelForSeq2SeqLM")
# Transformers reserves the name "translation".
PIPELINE_REGISTRY.register_pipeline("hf-nat-translation", TranslationPipeline, pt_model=AutoModelForSeq2SeqLM)

__all__ = ["CMLMConfig", "CMLMForConditionalGeneration", "SecocoConfig", "SecocoForConditionalGeneration"]
