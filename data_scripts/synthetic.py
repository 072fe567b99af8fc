"""Write the built-in synthetic corpus: train.src, train.tgt, val.src and val.tgt."""

import argparse
from pathlib import Path

from hf_nat.data.synthetic import write_synthetic_corpus

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_synthetic_corpus(parser.parse_args().folder)
