"""The progress bar."""

from typing import Any

from tqdm.auto import tqdm
from transformers import TrainerCallback


class ProgressBar(TrainerCallback):
    """One bar on standard error, with the latest loss and validation BLEU beside it. Standard output stays clean."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._latest: dict[str, str] = {}

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._bar = tqdm(
            desc=args.objective,
            total=state.max_steps,
            initial=state.global_step,
            mininterval=1,
            dynamic_ncols=True,
            disable=not state.is_world_process_zero,
        )

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._bar.update()

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **kwargs: Any) -> None:
        self._latest |= {name: f"{logs[name]:.2f}" for name in ("loss", "eval_bleu") if name in logs}
        if self._bar is not None:
            self._bar.set_postfix(self._latest, refresh=False)

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._bar.close()
        self._bar = None
