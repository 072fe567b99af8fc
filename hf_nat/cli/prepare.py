"""Clean and tokenise parallel text once, into a folder that `hf-nat train` opens at once."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ..data.settings import MAX_LENGTH, Cleaning, default_vocab_size
from ..errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "A SPEC is a folder with train, val and test files, the prefix of two files PREFIX.LANG, a TSV, CSV, JSON "
        "Lines or Parquet file, a Hub data set, or wmt14, wmt16 or wmt17. Options follow it after commas, as in "
        "pairs.tsv,en=2,de=1,weight=3."
    )
    parser.add_argument("--data", action="extend", nargs="+", required=True, metavar="SPEC", help="may repeat")
    parser.add_argument("--source-lang", required=True, help="as in the names of the files or columns")
    parser.add_argument("--target-lang", required=True, help="likewise")
    parser.add_argument("--output-dir", type=Path, required=True, help="the folder to write")
    splits = parser.add_argument_group("splits")
    splits.add_argument("--validation", metavar="SPEC", help="default: that of the data, or else held out")
    splits.add_argument("--test", metavar="SPEC", help="default: that of the data, if any")
    splits.add_argument("--test-size", type=int, help="hold out this many pairs as the test set")
    tokens = parser.add_argument_group("vocabulary")
    tokens.add_argument("--vocab-size", type=int, help="the most tokens (default: to suit the corpus)")
    tokens.add_argument("--separate-vocabularies", action="store_true", help="learn one of that size for each side")
    tokens.add_argument("--tokenizer", metavar="MODEL", help="use this model's instead, to train on from it")
    rules = parser.add_argument_group("cleaning")
    rules.add_argument("--max-length", type=int, help=f"tokens on a side (default: {MAX_LENGTH})")
    rules.add_argument("--max-characters", type=float, help=f"on a side (default: {Cleaning.max_characters})")
    rules.add_argument("--max-ratio", type=float, help=f"of the sides' lengths (default: {Cleaning.max_ratio:g})")
    rules.add_argument("--keep-duplicates", action="store_true", help="keep repeated pairs")
    rules.add_argument("--keep-overlap", action="store_true", help="keep sentences of a given validation or test set")


def run(
    data: list[str],
    source_lang: str,
    target_lang: str,
    output_dir: Path,
    validation: str | None = None,
    test: str | None = None,
    test_size: int = 0,
    vocab_size: int | None = None,
    separate_vocabularies: bool = False,
    tokenizer: str | None = None,
    max_length: int = MAX_LENGTH,
    **rules: Any,
) -> None:
    cleaning = Cleaning(**rules)
    if vocab_size is not None and not 300 <= vocab_size <= 256_000:
        raise InputError(f"--vocab-size must be from 300 to 256000, got {vocab_size}")
    if max_length < 2:
        raise InputError(f"--max-length must be at least 2, got {max_length}")
    if tokenizer and (vocab_size or separate_vocabularies):
        raise InputError("--tokenizer fixes the vocabulary, so leave out --vocab-size and --separate-vocabularies")

    from ..data.corpus import read_corpus
    from ..data.prepared import check_free, prepare
    from ..data.tokenizer import learn_tokenizer, load_tokenizer

    check_free(output_dir.expanduser())
    chosen = load_tokenizer(tokenizer) if tokenizer else None
    corpus = read_corpus(
        data, source_lang, target_lang, validation=validation, test=test, cleaning=cleaning, test_size=test_size
    )
    if chosen is None:
        chosen = learn_tokenizer(corpus, vocab_size or default_vocab_size(len(corpus.train)), separate_vocabularies)
    prepared = prepare(corpus, output_dir, chosen, max_length)
    counts = {
        **{f"dropped: {rule}": count for rule, count in corpus.dropped.items()},
        f"dropped: over {max_length} tokens": prepared.too_long,
        "training pairs": len(corpus.train) - prepared.too_long,
        "training pairs, weighted": len(prepared.examples),
        "validation pairs": len(corpus.validation),
        "test pairs": len(corpus.test),
        "tokens in the vocabulary": len(prepared.tokenizer),
    }
    print("\n".join(f"{name:<26}{count:>12,}" for name, count in counts.items()))
