"""Time distillation beside CTranslate2 alone, which is handed the same teacher and its tokens ready-made.

The engine gets the batch size that is fastest for it on the first 500 lines. Distillation is timed whole: reading,
loading the teacher, tokenising, translating and writing the shards.
"""

import argparse
import tempfile
import time
from pathlib import Path

import ctranslate2
from transformers import AutoTokenizer

from hf_nat.data.corpus import read_sources
from hf_nat.translation.batches import usable_cores
from hf_nat.translation.checkpoint import model_folder
from hf_nat.workflows.distill import distill

BEAMS = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("teacher")
    parser.add_argument("text", help="English sources")
    parser.add_argument("--lines", type=int, default=10_000)
    parser.add_argument("--prefix", default="")
    options = parser.parse_args()
    teacher, lines = model_folder(options.teacher), read_sources(options.text, "en")[: options.lines]["source"]
    tokenizer = AutoTokenizer.from_pretrained(teacher)
    tokens = [tokenizer.convert_ids_to_tokens(ids) for ids in tokenizer([options.prefix + s for s in lines]).input_ids]

    with tempfile.TemporaryDirectory() as scratch:
        folder = ctranslate2.converters.TransformersConverter(str(teacher)).convert(f"{scratch}/engine")
        engine = ctranslate2.Translator(folder, inter_threads=usable_cores(), intra_threads=1)

        def engine_rate(sources: list[list[str]], batch: int) -> float:
            start = time.perf_counter()
            engine.translate_batch(sources, beam_size=BEAMS, max_batch_size=batch)
            return len(sources) / (time.perf_counter() - start)

        def our_rate(name: str, texts: list[str]) -> float:
            Path(scratch, f"{name}.txt").write_text("\n".join(texts), encoding="utf-8")
            start = time.perf_counter()
            text = [f"{scratch}/{name}.txt"]
            distill(teacher, f"{scratch}/{name}", "en", "de", [], text, prefix=options.prefix, num_beams=BEAMS)
            return len(texts) / (time.perf_counter() - start)

        batch = max((16, 32, 64), key=lambda batch: engine_rate(tokens[:500], batch))
        our_rate("first", lines[:8])  # the conversion is kept
        alone, ours = engine_rate(tokens, batch), our_rate("timed", lines)
    print(f"CTranslate2 alone, batches of {batch}: {alone:.1f} lines a second")
    print(f"hf-nat distill: {ours:.1f} lines a second, {ours / alone:.0%} of that")


if __name__ == "__main__":
    main()
