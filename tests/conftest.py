import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Set before huggingface_hub is imported: the tests neither use the network nor touch the user's export cache.
_CACHE = tempfile.TemporaryDirectory()
os.environ.update(HF_ASSETS_CACHE=_CACHE.name, HF_MODULES_CACHE=_CACHE.name, HF_HUB_OFFLINE="1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shipped():
    return ROOT / "model_cards" / "cmlm-multi30k-en-de"


@pytest.fixture(scope="session")
def shipped_secoco():
    return ROOT / "model_cards" / "secoco-multi30k-en-de"


@pytest.fixture(scope="session")
def with_length():
    """A tiny CMLM of the made-up language. Unlike the shipped one, it predicts its length and can iterate."""
    return ROOT / "tests" / "formats" / "cmlm-1"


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


@pytest.fixture(scope="session")
def ordered_pairs(pairs):
    """The made-up language with its phrases left in order, so that each source has one right translation."""
    from hf_nat.data.synthetic import _target_phrases

    return [(source, " ".join(_target_phrases(source))) for source, _ in pairs]


@pytest.fixture(scope="session")
def opus(ordered_pairs, tmp_path_factory):
    """A trained Marian in OPUS-MT's layout, made with Transformers and SentencePiece alone. It needs a >>deu<< tag."""
    import io
    import json

    import sentencepiece
    import torch
    from transformers import GenerationConfig, MarianConfig, MarianMTModel, MarianTokenizer

    folder, pieces = tmp_path_factory.mktemp("opus"), []
    for name, texts in zip(("source", "target"), zip(*ordered_pairs, strict=True), strict=True):
        stream = io.BytesIO()
        settings = {"vocab_size": 200, "hard_vocab_limit": False, "model_type": "bpe", "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(texts), model_writer=stream, **settings)
        (folder / f"{name}.spm").write_bytes(stream.getvalue())
        processor = sentencepiece.SentencePieceProcessor(model_proto=stream.getvalue())
        pieces += processor.id_to_piece(list(range(3, len(processor))))
    tokens = ["</s>", "<unk>", *dict.fromkeys(pieces), ">>deu<<", ">>nld<<", "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    tokenizer = MarianTokenizer(*(str(folder / name) for name in ("source.spm", "target.spm", "vocab.json")))

    torch.manual_seed(0)
    pad = len(tokens) - 1
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0, "forced_eos_token_id": 0}
    sides = {"layers": 1, "ffn_dim": 96, "attention_heads": 4}
    shape = {f"{part}_{name}": size for part in ("encoder", "decoder") for name, size in sides.items()}
    shape |= {"d_model": 48, "max_position_embeddings": 64, "activation_function": "swish", "scale_embedding": True}
    model = MarianMTModel(MarianConfig(vocab_size=len(tokens), dropout=0.0, init_std=0.08, **ids, **shape))
    sources, targets = zip(*ordered_pairs, strict=True)
    batch = tokenizer([f">>deu<< {text}" for text in sources], text_target=targets, padding=True, return_tensors="pt")
    batch["labels"][batch["labels"] == pad] = -100
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(250):
        rows = torch.randint(len(sources), (24,))
        model(**{name: values[rows] for name, values in batch.items()}).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.generation_config = GenerationConfig(**ids, num_beams=4, max_length=64, bad_words_ids=[[pad]])
    model.save_pretrained(folder)
    (folder / "tokenizer_config.json").write_text('{"source_lang": "en", "target_lang": "de"}')
    return folder


@pytest.fixture(scope="session")
def launch():
    """Runs a program in two processes with `accelerate launch` and our config, and returns its standard error."""
    import socket
    import subprocess
    import sys

    def run(*arguments):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        config = ROOT / "trainers" / "accelerate" / "several-gpus.yaml"
        options = ["--config_file", config, "--num_processes", "2", "--main_process_port", str(port)]
        command = [sys.executable, "-m", "accelerate.commands.launch", *options, *arguments]
        own = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
        done = subprocess.run(command, env=own, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return done.stderr

    return run
