"""Download and prepare a WMT corpus with the papers' validation and test sets and 32,000 BPE tokens.

python data_scripts/wmt.py wmt14 en de data/wmt14-en-de
"""

import argparse
import logging
from pathlib import Path

from hf_nat.data.corpus import read_corpus
from hf_nat.data.prepared import check_free, prepare
from hf_nat.data.tokenizer import learn_tokenizer
from hf_nat.errors import InputError

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", help="wmt14 (en, de), wmt16 (en, ro), wmt17 (en, zh), or a local copy of one")
    parser.add_argument("source_lang")
    parser.add_argument("target_lang")
    parser.add_argument("output_dir", type=Path)
    parser.add_argument("--vocab-size", type=int, default=32_000)
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hf_nat").setLevel(logging.INFO)

    try:
        check_free(args.output_dir)
        corpus = read_corpus(args.name, args.source_lang, args.target_lang)
        # Chinese and English have no letters in common, so there is nothing for a joint vocabulary to share.
        tokenizer = learn_tokenizer(corpus, args.vocab_size, separate="zh" in (args.source_lang, args.target_lang))
        prepared = prepare(corpus, args.output_dir, tokenizer)
    except (InputError, OSError) as error:
        raise SystemExit(f"error: {error}") from None
    print(f"Prepared {len(prepared.examples):,} pairs in {prepared.folder}")
