"""Making a model in OPUS-MT's layout robust or fast, and exporting the result."""

import json
import shutil

import ctranslate2
import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, MarianConfig, MarianMTModel

from hf_nat import Translator
from hf_nat.errors import InputError
from hf_nat.translation.ctranslate2_runtime import CTranslate2Runtime
from hf_nat.translation.torch_runtime import TorchRuntime
from hf_nat.workflows.export import export
from hf_nat.workflows.new_model import convert
from hf_nat.workflows.recipe import Recipe
from hf_nat.workflows.train import train


@pytest.fixture(scope="module")
def tagged(ordered_pairs, tmp_path_factory):
    path = tmp_path_factory.mktemp("tagged") / "pairs.tsv"
    path.write_text("en\tde\n" + "".join(f">>deu<< {source}\t{target}\n" for source, target in ordered_pairs))
    return str(path)


@pytest.fixture(scope="module")
def sources(ordered_pairs):
    return [f">>deu<< {source}" for source, _ in ordered_pairs[:20]]


@pytest.fixture(scope="module")
def robust(opus, tagged, ordered_pairs, tmp_path_factory):
    """Real corrections, and nothing else, teach it the filler "sooo"."""
    folder = tmp_path_factory.mktemp("robust")
    lines = [f">>deu<< {source}" for source, _ in ordered_pairs]
    noisy = [" ".join([*line.split()[: 2 + i % 7], "sooo", *line.split()[2 + i % 7 :]]) for i, line in enumerate(lines)]
    (folder / "fixes.tsv").write_text(
        "noisy\tclean\n" + "".join(f"{a}\t{b}\n" for a, b in zip(noisy, lines, strict=True))
    )
    settings = {
        "model": "secoco",
        "init_from": str(opus),
        "noise": "wmt",
        "steps": 120,
        "learning_rate": 6e-3,
        "keep_best": 0,
    }
    train(Recipe([tagged], "en", "de", str(folder / "model"), corrections=[str(folder / "fixes.tsv")], **settings))
    return folder / "model"


def stock_output(folder, sources, **options):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokens = AutoModelForSeq2SeqLM.from_pretrained(folder).generate(
        **tokenizer(sources, padding=True, return_tensors="pt"), **options
    )
    return tokenizer.batch_decode(tokens, skip_special_tokens=True)


@pytest.mark.parametrize("runtime", ["torch", "ctranslate2"])
def test_translator_equals_stock_marian_although_its_start_row_is_not_zero(opus, sources, runtime):
    assert load_file(opus / "model.safetensors")["model.shared.weight"][-1].abs().max() > 0.1
    assert Translator.from_pretrained(opus, runtime=runtime).translate(sources) == stock_output(opus, sources)


def test_a_setting_that_only_generate_has_moves_it_to_torch(opus):
    assert isinstance(Translator.from_pretrained(opus, num_beams=2).runtime, CTranslate2Runtime)
    assert isinstance(Translator.from_pretrained(opus, min_new_tokens=3).runtime, TorchRuntime)
    with pytest.raises(InputError, match="no decoding setting min_new_tokens"):
        Translator.from_pretrained(opus, runtime="ctranslate2", min_new_tokens=3)


def test_every_piece_of_a_long_line_gets_its_tag(opus, sources):
    translator, seen = Translator.from_pretrained(opus), []
    translator.runtime.run = lambda rows: seen.extend(rows) or rows
    translator.translate([sources[0] + " old cats sing" * 30])
    assert len(seen) > 2 and {row[0] for row in seen} == {
        AutoTokenizer.from_pretrained(opus).convert_tokens_to_ids(">>deu<<")
    }


def test_old_weights_and_two_embedding_matrices_are_read(opus, sources, tmp_path):
    folder = shutil.copytree(opus, tmp_path / "old", ignore=shutil.ignore_patterns("*.safetensors"))
    joint = MarianMTModel.from_pretrained(opus)
    separate = MarianMTModel(MarianConfig.from_pretrained(opus, share_encoder_decoder_embeddings=False))
    separate.load_state_dict(joint.state_dict(), strict=False)
    separate.config.save_pretrained(folder)
    torch.save(separate.state_dict(), folder / "pytorch_model.bin")
    assert Translator.from_pretrained(folder).translate(sources) == stock_output(opus, sources)
    secoco = convert(separate, "secoco", None)
    assert secoco.get_input_embeddings().weight is not secoco.lm_head.weight


def test_secoco_keeps_the_tokenizer_and_learns_from_real_corrections(robust, opus, sources):
    assert (robust / "source.spm").read_bytes() == (opus / "source.spm").read_bytes()
    translator = Translator.from_pretrained(robust, mode="edit")
    noisy = [" ".join([*words[:4], "sooo", *words[4:]]) for words in map(str.split, sources)]
    assert translator.correct(noisy) == translator.correct(sources) == sources
    assert translator.translate(noisy) == translator.translate(sources)


@pytest.mark.parametrize("beams", [1, 4])
def test_exports_give_equal_output(robust, sources, tmp_path, beams):
    expected = stock_output(robust, sources, num_beams=beams)
    for format in ("marian", "ctranslate2"):
        export(robust, tmp_path / format, format)
        assert Translator.from_pretrained(tmp_path / format, num_beams=beams).translate(sources) == expected
        assert not list((tmp_path / format).glob("*.py"))
    assert type(AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "marian")) is MarianMTModel
    assert stock_output(tmp_path / "marian", sources, num_beams=beams) == expected
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "ctranslate2")
    tokens = [tokenizer.convert_ids_to_tokens(tokenizer.encode(source)) for source in sources]
    results = ctranslate2.Translator(str(tmp_path / "ctranslate2")).translate_batch(tokens, beam_size=beams)
    assert [tokenizer.convert_tokens_to_string(result.hypotheses[0]) for result in results] == expected
    with pytest.raises(InputError, match="no edit heads"):
        Translator.from_pretrained(tmp_path / "ctranslate2").correct(["a"])


def test_a_cmlm_starts_with_marians_encoder_and_learns_quickly(opus, tagged, sources, tmp_path):
    marian, tokenizer = MarianMTModel.from_pretrained(opus), AutoTokenizer.from_pretrained(opus)
    batch = tokenizer(sources, padding=True, return_tensors="pt")
    real = batch.attention_mask.bool()
    memory = convert(marian, "cmlm", tokenizer).eval().source_states(batch.input_ids, real)
    assert_close(memory[real], marian.get_encoder()(**batch).last_hidden_state[real], atol=1e-4, rtol=1e-4)

    summary = train(
        Recipe([tagged], "en", "de", str(tmp_path / "fast"), init_from=str(opus), steps=100, finetune_epochs=0)
    )
    assert summary["validation_bleu"] > 80
    export(tmp_path / "fast", tmp_path / "onnx")
    translations = [Translator.from_pretrained(tmp_path / name).translate(sources) for name in ("fast", "onnx")]
    assert translations[0] == translations[1]
    config = tmp_path / "onnx" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"export_version": 99}))
    with pytest.raises(InputError, match="later hf-nat"):
        Translator.from_pretrained(tmp_path / "onnx")
