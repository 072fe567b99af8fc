"""What earlier releases stored still opens. The folders under tests/formats were written by them and never change."""

import json
from pathlib import Path

import pytest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_nat import Translator
from hf_nat.data.corpus import read_pairs
from hf_nat.data.prepared import PreparedCorpus
from hf_nat.errors import InputError

STORED = Path(__file__).parent / "formats"
SOURCE, TARGET = (
    "tall cats sleep under white boats next cold spring",
    "alta gatu dormis sub blanka navo sekvi frida primo",
)


@pytest.mark.parametrize(
    ("name", "runtime"),
    [("cmlm-1", "torch"), ("cmlm-1", "onnx"), ("cmlm-2", "torch"), ("cmlm-2", "onnx"), ("export-1", "onnx")],
)
def test_a_model_translates_as_it_did(name, runtime):
    assert Translator.from_pretrained(STORED / name, runtime=runtime).translate([SOURCE]) == [TARGET]


def test_edit_heads_of_format_2_still_repair():
    assert Translator.from_pretrained(STORED / "cmlm-2").correct([SOURCE.replace("white", "wihte")]) == [SOURCE]


def test_a_checkpoint_saved_again_has_the_current_format(tmp_path):
    import hf_nat.models  # noqa: F401

    for kind in (AutoModelForSeq2SeqLM, AutoTokenizer):
        kind.from_pretrained(STORED / "cmlm-1").save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == 3
    assert Translator.from_pretrained(tmp_path, runtime="torch").translate([SOURCE]) == [TARGET]


def test_an_export_of_format_1_says_that_it_has_no_scores():
    with pytest.raises(InputError, match="Export the model again"):
        Translator.from_pretrained(STORED / "export-1").translate_with_scores([SOURCE])


def test_corpora_keep_their_pairs():
    prepared = PreparedCorpus.open(STORED / "prepared-1")
    sources = [prepared.tokenizer.decode(pair["input_ids"], skip_special_tokens=True) for pair in prepared.examples]
    distilled = read_pairs(str(STORED / "distilled-1"), "src", "tgt")[:]
    assert sources == distilled["source"] and len(sources) == 20
    assert (sources[1], distilled["target"][1]) == (SOURCE, TARGET)
