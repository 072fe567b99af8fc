"""The models. Importing this package registers them with the Auto classes.

These files import only each other, torch and transformers, so that they can be copied into a Hub repository.
"""

from transformers import AutoConfig, AutoModelForSeq2SeqLM

from .configuration_cmlm import CMLMConfig
from .configuration_secoco import SecocoConfig
from .modeling_cmlm import CMLMForConditionalGeneration
from .modeling_secoco import SecocoForConditionalGeneration

for _model in (CMLMForConditionalGeneration, SecocoForConditionalGeneration):
    AutoConfig.register(_model.config_class.model_type, _model.config_class)
    AutoModelForSeq2SeqLM.register(_model.config_class, _model)

__all__ = ["CMLMConfig", "CMLMForConditionalGeneration", "SecocoConfig", "SecocoForConditionalGeneration"]
