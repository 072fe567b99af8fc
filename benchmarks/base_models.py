"""Models of Transformer-base's width with 32,000 tokens and random weights, which are good only for timing."""

import argparse
import shutil
from pathlib import Path
from random import Random

import torch
from ctranslate2_peer import convert

from hf_nat.data.corpus import read_pairs
from hf_nat.data.made_up_words import made_up_word
from hf_nat.data.tokenizer import train_tokenizer
from hf_nat.files import new_folder
from hf_nat.models.decoding import DecodingSettings
from hf_nat.workflows.export import export
from hf_nat.workflows.new_model import new_model

VOCABULARY, SHORTLIST, PER_TOKEN = 32_000, 4000, 24
DEEP_SHALLOW = {"encoder_layers": 12, "decoder_layers": 1}
SHAPES = {
    "marian": ("marian", {}),
    "marian-12-1": ("marian", DEEP_SHALLOW),
    "ctc": ("cmlm", {"upsampling": 2}),
    "ctc-12-1": ("cmlm", {"upsampling": 2} | DEEP_SHALLOW),
    "length": ("cmlm", {}),
}


def build(folder: Path, news: str) -> None:
    sources, targets = read_pairs(news, "en", "de")[:].values()
    generator = Random(0)
    filler = [made_up_word(generator, (), ()) for _ in range(60_000)]  # the test set alone has too few words
    tokenizer = train_tokenizer([*sources, *targets] * 2 + filler, VOCABULARY)
    source_tokens, target_tokens = (sum(map(len, tokenizer(side).input_ids)) / len(side) for side in (sources, targets))
    for name, (kind, shape) in SHAPES.items():
        torch.manual_seed(0)
        model, path = new_model(kind, "base", tokenizer, **shape), folder / name
        if kind == "cmlm":
            common = SHORTLIST - round(source_tokens * (PER_TOKEN + 1))  # for 4,000 in a sentence of mean length
            model.store_shortlist(torch.arange(common), torch.randint(common, VOCABULARY - 1, (VOCABULARY, PER_TOKEN)))
            model.store_decoding_settings(DecodingSettings(shortlist=True))
        if name == "length":  # so that it writes as many tokens as the references have
            model.length_predictor.shares.weight.data.zero_()
            model.length_predictor.shares.bias.data[0] = 4 * ((target_tokens - 1) / source_tokens - 1)
        model.save_pretrained(path)
        tokenizer.save_pretrained(path)
        if kind == "cmlm":
            export(path, f"{path}-export")
        else:
            converted = convert(path, Path(f"{path}-export"), "int8")
            shutil.copy(path / "tokenizer.json", converted)
            words = [token for token in tokenizer.convert_ids_to_tokens(range(VOCABULARY)) if token.isalpha()]
            (converted / "vmap.txt").write_text(f"\t{' '.join(words[:SHORTLIST])}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("news")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    with new_folder(options.folder) as draft:
        build(draft, options.news)
