"""What earlier releases stored still opens. The folders under tests/formats were written by them and never change."""

import json
from pathlib import Path

import pytest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_nat import Translator

STORED = Path(__file__).parents[1] / "formats" / "cmlm-1"
SOURCE, TARGET = (
    "tall cats sleep under white boats next cold spring",
    "alta gatu dormis sub blanka navo sekvi frida primo",
)


@pytest.mark.parametrize("runtime", ["torch", "onnx"])
def test_a_format_1_checkpoint_translates_as_it_did(runtime):
    assert Translator.from_pretrained(STORED, runtime=runtime).translate([SOURCE]) == [TARGET]


def test_saved_again_it_has_the_current_format(tmp_path):
    import hf_nat.models  # noqa: F401

    for kind in (AutoModelForSeq2SeqLM, AutoTokenizer):
        kind.from_pretrained(STORED).save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == 2
    assert Translator.from_pretrained(tmp_path, runtime="torch").translate([SOURCE]) == [TARGET]
