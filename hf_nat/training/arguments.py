"""The arguments of `NATTrainer`."""

from dataclasses import dataclass, field

import torch
from transformers import Seq2SeqTrainingArguments

from ..data.settings import DEFAULT_CLEAN_SHARE
from ..losses.ngram_oaxe import DEFAULT_MARGIN
from .objectives import OBJECTIVES
from .precision import computes_in_bf16


@dataclass
class NATTrainingArguments(Seq2SeqTrainingArguments):
    """`Seq2SeqTrainingArguments`, with the objective, batches by token budget, and defaults for translation."""

    objective: str = field(default="cross_entropy", metadata={"help": "The loss.", "choices": list(OBJECTIVES)})
    ngram_size: int = field(default=2, metadata={"help": "The n of ngram-OaXE; 1 is OaXE."})
    margin: float = field(default=DEFAULT_MARGIN, metadata={"help": "ngram-OaXE drops n-grams less likely than this."})
    glancing: float = field(
        default=0.5,
        metadata={"help": "In glat and ctc, the target tokens shown for each that a first pass gets wrong."},
    )
    vocabulary_sample: int = field(
        default=0,
        metadata={"help": "Score a batch's own tokens against only so many others, drawn at random. 0 uses all."},
    )
    max_tokens: int = field(
        default=4096,
        metadata={"help": "Tokens in a training batch on each device. It replaces per_device_train_batch_size."},
    )
    muon: bool = field(
        default=True, metadata={"help": "Use Muon on the layers' matrices and AdamW on the rest. False uses `optim`."}
    )
    decay_share: float | None = field(
        default=None,
        metadata={"help": "Hold the learning rate, then let it fall linearly over this last share of the updates."},
    )
    noise: str | None = field(
        default=None,
        metadata={"help": "A noise profile, a YAML file or none. By default, mixed if the model has edit heads."},
    )
    clean_share: float = field(default=DEFAULT_CLEAN_SHARE, metadata={"help": "The share of sources left clean."})
    copy_share: float = field(
        default=0.0, metadata={"help": "The share of pairs that get a made-up name or number on both sides."}
    )
    calibrate: bool = field(default=True, metadata={"help": "Calibrate the edit heads when training ends."})
    keep_best: int = field(
        default=0,
        metadata={"help": "Keep this many checkpoints by validation BLEU, and end on their average if it is no worse."},
    )
    bf16: bool | None = field(default=None, metadata={"help": "By default, on where the hardware computes in bf16."})
    label_smoothing_factor: float = 0.1
    learning_rate: float = 1e-3
    adam_beta2: float = 0.98
    weight_decay: float = 0.01
    per_device_eval_batch_size: int = 64
    predict_with_generate: bool = True
    disable_tqdm: bool | None = False
    ddp_find_unused_parameters: bool | None = False
    ddp_broadcast_buffers: bool | None = False

    def __post_init__(self) -> None:
        if self.objective not in OBJECTIVES:
            raise ValueError(f"Unknown objective {self.objective!r}. The objectives are {', '.join(OBJECTIVES)}")
        if self.max_tokens < 1:
            raise ValueError(f"max_tokens must be at least 1, got {self.max_tokens}")
        for name in ("clean_share", "copy_share", "glancing"):
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} must be from 0 to 1, got {getattr(self, name)}")
        if self.vocabulary_sample < 0:
            raise ValueError(f"vocabulary_sample must be at least 0, got {self.vocabulary_sample}")
        if self.keep_best < 0 or self.keep_best and (self.eval_strategy == "no" or not self.predict_with_generate):
            raise ValueError("keep_best must be at least 0, and needs an eval_strategy and predict_with_generate")
        self.use_cpu: bool = self.use_cpu or not torch.accelerator.is_available()
        self.dataloader_pin_memory: bool = self.dataloader_pin_memory and not self.use_cpu
        if self.bf16 is None:
            self.bf16 = not self.fp16 and computes_in_bf16(torch.device("cpu" if self.use_cpu else "cuda"))
        super().__post_init__()

    @property
    def device(self) -> torch.device:
        """Among several processes the CPU is "cpu:0", to which Transformers 5.17 cannot load a checkpoint."""
        device = super().device
        return torch.device("cpu") if device.type == "cpu" else device
