"""Write a Parquet file with the columns `clean` and `noisy`, from the source side of any corpus."""

import argparse
from pathlib import Path

from hf_nat import Noise, add_noise
from hf_nat.data.corpus import read_sources

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a text file, or anything that --data takes")
    parser.add_argument("output", type=Path)
    parser.add_argument("--lang", default="en")
    parser.add_argument("--profile", default="mixed", help="a profile or a YAML file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    if options.output.exists():
        parser.error(f"{options.output} already exists")

    settings = {"noise": Noise.load(options.profile, options.lang), "column": "clean", "seed": options.seed}
    text = read_sources(options.data, options.lang).rename_column("source", "clean")
    noisy = text.map(add_noise, with_indices=True, batched=True, fn_kwargs=settings, num_proc=options.workers)
    noisy.to_parquet(options.output)
