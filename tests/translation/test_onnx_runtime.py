import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import onnx
import onnxruntime
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer

from hf_nat import Translator
from hf_nat.data.lines import read_lines
from hf_nat.errors import InputError
from hf_nat.evaluation import bleu
from hf_nat.translation import export_cache, onnx_export
from hf_nat.translation.checkpoint import Checkpoint
from hf_nat.translation.onnx_runtime import OnnxRuntime
from hf_nat.translation.torch_runtime import load_model

SENTENCES = [
    f"{who} {does}{where}."
    for who in ("A man", "A little girl in a pink dress", "The very very old woman", "A brown dog", "A tired cyclist")
    for does in ("sleeps", "is looking at a map", "jumps over a wooden fence", "waits for the bus", "eats an apple")
    for where in ("", " outside", " in front of a large building", " while two children are watching from a bench")
]


@pytest.fixture(scope="module")
def int8(shipped):
    return Translator.from_pretrained(shipped)


def share_equal(first, second):
    return sum(a == b for a, b in zip(first, second, strict=True)) / len(first)


@pytest.mark.parametrize(
    ("name", "decoding"),
    [
        ("shipped", {}),
        ("shipped", {"shortlist": False, "length_offset": 0}),
        ("with_length", {"unseen_pair_penalty": 1}),
        ("with_length", {"num_iterations": 3, "length_candidates": 4, "candidate_threshold": 0}),
    ],
)
def test_the_traced_graph_equals_generate_at_any_shape(name, decoding, pairs, request):
    folder = request.getfixturevalue(name)
    sentences = SENTENCES if name == "shipped" else [source for source, _ in pairs[:50]]
    checkpoint, tokenizer = Checkpoint.find(folder), AutoTokenizer.from_pretrained(folder)
    session = onnxruntime.InferenceSession(onnx_export.trace_search(checkpoint, decoding).SerializeToString())
    model = load_model(checkpoint)
    for texts in (["A"], [""], sentences[::7], [" ".join(sentences[:3])]):
        input_ids = tokenizer(texts, padding=True, return_tensors="pt").input_ids
        traced, eager = session.run(None, {"input_ids": input_ids.numpy()})[0], model.generate(input_ids, **decoding)
        assert tokenizer.decode(traced, skip_special_tokens=True) == tokenizer.decode(eager, skip_special_tokens=True)


def test_the_default_is_int8_and_close_to_fp32(shipped, int8):
    graph = onnx.load_from_string(export_cache.cached_export(Checkpoint.find(shipped), "search")).graph
    # Six matrices in each of three encoder layers, ten in each of three decoder layers, and the output layer.
    assert sum(node.op_type == "MatMulIntegerToFloat" for node in graph.node) == 49
    assert isinstance(int8.runtime, OnnxRuntime)
    fp32 = Translator.from_pretrained(shipped, runtime="torch").translate(SENTENCES)
    assert bleu(int8.translate(SENTENCES), fp32).score > 90


def test_a_sentence_does_not_depend_on_its_neighbours(int8):
    assert share_equal(int8.translate(SENTENCES), [int8.translate([text])[0] for text in SENTENCES]) >= 0.99


def test_on_multi30k(shipped, int8, multi30k):
    sources, references = (read_lines(multi30k / f"test2016.{language}") for language in ("en", "de"))
    output = int8.translate(sources)
    fp32 = Translator.from_pretrained(shipped, runtime="torch").translate(sources)
    assert bleu(output, references).score >= max(38.0, bleu(fp32, references).score - 0.3)
    assert share_equal(output, [int8.translate([text])[0] for text in sources]) >= 0.99


@pytest.fixture
def folder(make_model, tokenizer, tmp_path):
    make_model().save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def test_the_cache_is_used_until_weights_or_settings_change_or_it_is_damaged(folder, tmp_path, monkeypatch):
    exports, cache = [], tmp_path / "cache"
    monkeypatch.setattr(export_cache, "HF_ASSETS_CACHE", cache)
    monkeypatch.setattr(onnx_export, "export_search", lambda *_: exports.append(1) or b"export %d" % len(exports))

    def graph(**decoding):
        return export_cache.cached_export(Checkpoint.find(folder), "search", decoding)

    assert graph() == graph() == b"export 1"
    assert graph(length_candidates=2) == b"export 2"
    weights = load_file(folder / "model.safetensors")
    save_file(weights | {"shared.weight": torch.ones_like(weights["shared.weight"])}, folder / "model.safetensors")
    assert graph() == b"export 3"
    for entry in cache.rglob("*.search"):
        entry.write_bytes(entry.read_bytes()[:-1])
    assert graph() == graph() == b"export 4"

    shutil.rmtree(cache)
    cache.touch()  # a file, so nothing can be written under it
    assert graph() == b"export 5"


def truncate(path):
    path.write_bytes(path.read_bytes()[:100])


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "tokenizer.json").unlink(), "has no tokenizer.json"),
        (lambda folder: truncate(folder / "tokenizer.json"), "tokenizer.json is not a tokenizer"),
        (lambda folder: truncate(folder / "config.json"), "config.json is not valid JSON"),
        (lambda folder: truncate(folder / "model.safetensors"), "Cannot load the model in .*model.safetensors"),
        (
            lambda folder: edit_config(folder, vocabulary_digest="another"),
            "not the one that the model was trained with",
        ),
        (lambda folder: (folder / "model.safetensors").unlink(), "weights are missing"),
        (lambda folder: edit_config(folder, model_type="bert"), "type 'bert'"),
        (lambda folder: edit_config(folder, vocab_size=9), "do not match"),
        (lambda folder: edit_config(folder, encoder_layers=3), "lack 16 tensors"),
        (shutil.rmtree, "neither a folder"),
    ],
)
def test_a_damaged_checkpoint_is_refused_by_name(folder, damage, message):
    damage(folder)
    with pytest.raises(InputError, match=message):
        Translator.from_pretrained(folder)


@pytest.mark.parametrize(
    "options", [{"num_beams": 2}, {"num_iterations": 0}, {"runtime": "tpu"}, {"threads": 0}], ids=str
)
def test_a_bad_option_is_refused_by_name(folder, options):
    with pytest.raises(InputError, match=next(iter(options))):
        Translator.from_pretrained(folder, **options)


@pytest.mark.parametrize("name", ["shipped", "shipped_secoco"])
def test_threads_can_share_a_translator(name, request):
    translator = Translator.from_pretrained(request.getfixturevalue(name), mode="edit")
    jobs = [SENTENCES[start : start + size] for start in range(0, 40, 5) for size in (1, 30)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(translator.translate, jobs)) == list(map(translator.translate, jobs))


def test_two_processes_fill_one_cache_from_a_folder_that_they_leave_alone(with_length, tmp_path):
    folder = shutil.copytree(with_length, tmp_path / "model")
    folder.chmod(0o555)
    before, own = sorted(folder.iterdir()), os.environ | {"HF_ASSETS_CACHE": str(tmp_path / "cache")}

    def translate(_):
        command = [sys.executable, "-m", "hf_nat", "translate", folder]
        return subprocess.run(command, input=b"old cats sing", env=own, capture_output=True, check=True).stdout

    with ThreadPoolExecutor(2) as pool:
        outputs = {*pool.map(translate, range(2)), translate(2)}
    assert len(outputs) == 1 and b"gatu" in outputs.pop() and sorted(folder.iterdir()) == before
    assert len(list((tmp_path / "cache" / "hf-nat").iterdir())) == 1
