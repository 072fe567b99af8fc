"""The systems that benchmarks/speed.py times, text in to text out, each in a process of its own."""

import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runs import timed

Translate = Callable[[list[str]], list[str]]

_loaded: list[Translate] = []


@dataclass(frozen=True)
class Engine:
    """`kind` is ours, ctranslate2 or generate. A peer's output for a source is forced to its length in `lengths`."""

    kind: str
    folder: Path
    beam: int = 1
    workers: int = 1
    threads: int = 1
    batch: int = 32
    lengths: dict[str, int] | None = None
    device: str = "cpu"

    def load(self) -> Translate:
        if self.kind == "ours":
            from hf_nat import Translator

            on_gpu: dict[str, Any] = {"device": self.device, "runtime": "cuda-graphs"} if self.device != "cpu" else {}
            return Translator.from_pretrained(self.folder, **on_gpu).translate
        if self.kind == "ctranslate2":
            from ctranslate2_peer import Peer

            settings = "int8" if self.device == "cpu" else "bfloat16", self.beam, self.workers, self.threads, self.batch
            return Peer(self.folder, *settings, self.lengths, self.device).translate
        return self._generate()

    def _generate(self) -> Translate:
        import torch
        from transformers import AutoTokenizer, MarianMTModel

        torch.set_num_threads(self.threads)
        dtype = torch.float32 if self.device == "cpu" else torch.bfloat16
        model = MarianMTModel.from_pretrained(self.folder, dtype=dtype).to(self.device)
        tokenizer = AutoTokenizer.from_pretrained(self.folder)

        def translate(texts: list[str]) -> list[str]:
            ordered, found = sorted(texts, key=len), dict[str, str]()
            for start in range(0, len(texts), self.batch):
                batch, options = ordered[start : start + self.batch], {"num_beams": self.beam}
                if self.lengths:
                    length = round(sum(map(self.lengths.__getitem__, batch)) / len(batch))
                    options |= {"min_length": 1 + length, "max_length": 1 + length}  # with the start token
                tokens = model.generate(
                    **tokenizer(batch, padding=True, return_tensors="pt").to(self.device), **options
                )
                found |= dict(zip(batch, tokenizer.batch_decode(tokens, skip_special_tokens=True), strict=True))
            return [found[text] for text in texts]

        return translate


class Process:
    """An engine that is loaded and warm, and asleep between its turns."""

    def __init__(self, engine: Engine, warm_up: list[str]) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._pool.submit(_load, engine, warm_up).result()

    def time(self, texts: list[str], batched: bool) -> tuple[float, list[str]]:
        return self._pool.submit(_time, texts, batched).result()

    def close(self) -> float:
        """Its peak memory in MB."""
        with self._pool:
            return self._pool.submit(peak_memory).result()


def peak_memory() -> float:
    """This process's, in MB, on Linux. `ru_maxrss` would include that of its parent."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _load(engine: Engine, warm_up: list[str]) -> None:
    _loaded.append(engine.load())
    _loaded[0](warm_up)


def _time(texts: list[str], batched: bool) -> tuple[float, list[str]]:
    return timed(_loaded[0], texts, batched)
