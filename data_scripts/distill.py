"""Distil a corpus with a teacher. Under `accelerate launch` the processes share the work. Run it again to resume."""

import argparse

from hf_nat.workflows.distill import distill

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("teacher", "data", "source_lang", "target_lang", "output_dir"):
        parser.add_argument(name)
    parser.add_argument("--device", help="cuda gives each process its own GPU")
    options = parser.parse_args()

    languages = options.source_lang, options.target_lang
    if counts := distill(options.teacher, options.output_dir, *languages, [options.data], device=options.device):
        print(counts)
