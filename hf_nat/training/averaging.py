"""Averaging weights, and keeping the checkpoints that are worth averaging."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import TrainerCallback

Weights = dict[str, Tensor]


def average_weights(checkpoints: Iterable[Weights]) -> Weights:
    """The mean, with one checkpoint in memory at a time. Tables of whole numbers are those of the last."""
    totals: Weights = {}
    count = 0
    for weights in checkpoints:
        count += 1
        for name, tensor in weights.items():
            totals[name] = totals.get(name, 0) + tensor.float() if tensor.is_floating_point() else tensor
    return {name: total / count if total.is_floating_point() else total for name, total in totals.items()}


def trained_weights(model: Any) -> Weights:
    return {name: p.detach().to("cpu", copy=True) for name, p in model.named_parameters() if p.requires_grad}


class BestCheckpoints(TrainerCallback):
    """Keeps the weights with the `keep_best` highest validation BLEUs, as `best/STEP.safetensors`.

    The files are all the state there is, so a resumed run ends with the same ones as an unbroken run.
    """

    def __init__(self, output_dir: str) -> None:
        self.folder = Path(output_dir, "best")
        self._training = False

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._training = True
        if args.should_save:  # those past this point are another run's, or will be written again
            for path in self.ranked():
                if not state.global_step or int(path.stem) > state.global_step:
                    path.unlink()

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._training = False
        self._prune(args)

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: dict[str, float], **kwargs: Any) -> None:
        if self._training and args.should_save and "eval_bleu" in metrics:
            self.folder.mkdir(parents=True, exist_ok=True)
            draft = self.folder / "draft"
            save_file(trained_weights(kwargs["model"]), draft, {"bleu": repr(metrics["eval_bleu"])})
            draft.replace(self.folder / f"{state.global_step}.safetensors")

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._prune(args)  # only now, when no resume can go back to before the ones that displace them

    def _prune(self, args: Any) -> None:
        for path in self.ranked()[args.keep_best :] if args.should_save else []:
            path.unlink()

    def ranked(self) -> list[Path]:
        """The best first. Of two that tie, the later."""

        def merit(path: Path) -> tuple[float, int]:
            with safe_open(path, "pt") as stream:
                return float(stream.metadata()["bleu"]), int(path.stem)

        return sorted(self.folder.glob("*.safetensors"), key=merit, reverse=True)

    def candidates(self) -> dict[str, Weights]:
        """The average of the kept checkpoints, and the best of them."""
        paths = self.ranked()
        average = {"average": average_weights(map(load_file, paths))} if len(paths) > 1 else {}
        return average | ({"best": load_file(paths[0])} if paths else {})
