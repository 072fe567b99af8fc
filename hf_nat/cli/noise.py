"""Add synthetic noise to standard input, one line for each line."""

from argparse import ArgumentParser

from ..data.noise_profiles import PROFILES
from .streams import filter_lines


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--profile", default="mixed", help=f"{', '.join(PROFILES)}, or a YAML file (default: mixed)")
    parser.add_argument("--lang", default="en", help="the text's language, for the word lists (default: en)")
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")
    parser.add_argument("--workers", type=int, default=1, help="processes; the result is the same for any number")


def run(profile: str, lang: str, seed: int, workers: int) -> None:
    from ..data.noise import Noise

    noise = Noise.load(profile, lang)
    filter_lines(lambda blocks: noise.blocks(blocks, seed, workers))
