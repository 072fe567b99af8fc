import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Set before huggingface_hub is imported: the tests neither use the network nor touch the user's export cache.
_CACHE = tempfile.TemporaryDirectory()
os.environ.update(HF_ASSETS_CACHE=_CACHE.name, HF_HUB_OFFLINE="1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shipped():
    return ROOT / "model_cards" / "cmlm-multi30k-en-de"


@pytest.fixture(scope="session")
def multi30k():
    folder = Path(os.environ.get("MULTI30K", ROOT.parent / "shared" / "data" / "multi30k"))
    if not folder.is_dir():
        pytest.skip("needs the Multi30k corpus; set MULTI30K to its folder")
    return folder


@pytest.fixture(scope="session")
def pairs():
    from hf_nat.data.synthetic import synthetic_pairs

    return synthetic_pairs(300)


@pytest.fixture(scope="session")
def tokenizer(pairs):
    from hf_nat.data.tokenizer import train_tokenizer

    return train_tokenizer([text for pair in pairs for text in pair], 1000)


@pytest.fixture(scope="session")
def make_model(tokenizer):
    """A seeded, untrained tiny model with no dropout."""
    import torch

    from hf_nat.workflows.new_model import new_model

    def make(kind="cmlm", **changes):
        torch.manual_seed(0)
        return new_model(kind, "tiny", tokenizer, **{"dropout": 0.0} | changes)

    return make


@pytest.fixture(scope="session")
def corpus_folder(tmp_path_factory):
    from hf_nat.data.synthetic import write_synthetic_corpus

    folder = tmp_path_factory.mktemp("corpus")
    write_synthetic_corpus(folder, 300, 10)
    return folder
