"""The models. Importing this package registers them with the Auto classes.

These files import only each other, torch and transformers, so that they can be copied into a Hub repository.
"""

from transformers import AutoConfig, AutoModelForSeq2SeqLM

from .configuration_cmlm import CMLMConfig
from .modeling_cmlm import CMLMForConditionalGeneration

AutoConfig.register(CMLMConfig.model_type, CMLMConfig)
AutoModelForSeq2SeqLM.register(CMLMConfig, CMLMForConditionalGeneration)

__all__ = ["CMLMConfig", "CMLMForConditionalGeneration"]
