"""The `hf-nat` command. Each subcommand imports what it needs only when it runs, so that `--help` is instant."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import InputError
from . import average, correct, distill, evaluate, export, noise, prepare, train, translate

_COMMANDS = (train, translate, correct, evaluate, prepare, distill, noise, average, export)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="hf-nat", description="Fast one-pass machine translation.")
    parser.add_argument("--version", action="version", version=f"hf-nat {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for command in _COMMANDS:
        name = command.__name__.rpartition(".")[2]
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    options = vars(parser.parse_args(argv))

    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "0" if sys.stderr.isatty() else "1")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hf_nat").setLevel(logging.INFO)
    try:
        options.pop("run")(**{name: value for name, value in options.items() if value is not None})
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        print(f"hf-nat: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
