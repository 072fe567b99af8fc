"""Add synthetic noise to standard input, one line for each line."""

from argparse import ArgumentParser

from ..data.noise_profiles import PROFILES
from .streams import add_input_arguments, input_blocks, write_blocks


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--profile", default="mixed", help=f"{', '.join(PROFILES)}, or a YAML file (default: mixed)")
    parser.add_argument(
        "--lang", "--source-lang", default="en", help="the text's language, for the word lists (default: en)"
    )
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")
    parser.add_argument("--workers", type=int, default=1, help="processes; the result is the same for any number")
    add_input_arguments(parser)


def run(profile: str, lang: str, seed: int, workers: int, split: str, data: str | None = None) -> None:
    from ..data.noise import Noise

    noise = Noise.load(profile, lang)
    write_blocks(noise.blocks(input_blocks(data, lang, split), seed, workers))
