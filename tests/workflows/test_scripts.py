"""The recipes and the scripts in trainers/."""

import json
import re
import runpy
import sys
from pathlib import Path

import pytest
from accelerate.commands.config.config_args import load_config_from_file
from huggingface_hub import ModelCard
from transformers import AutoModelForSeq2SeqLM

from hf_nat import NATTrainer
from hf_nat.cli import main

TRAINERS = Path(__file__).parents[2] / "trainers"
CLASSES = {"cmlm": "CMLMForConditionalGeneration", "secoco": "SecocoForConditionalGeneration"}


@pytest.fixture(scope="module")
def json_lines(pairs, tmp_path_factory):
    """As Transformers' translation example takes them."""
    folder = tmp_path_factory.mktemp("json")
    for name, part in (("train", pairs[4:60]), ("val", pairs[:4])):
        lines = (json.dumps({"translation": {"en": source, "de": target}}) for source, target in part)
        (folder / f"{name}.json").write_text("\n".join(lines))
    return folder


@pytest.mark.parametrize("recipe", sorted(TRAINERS.glob("recipes/*.yaml")), ids=lambda path: path.stem)
def test_every_recipe_runs_at_a_tiny_size_and_so_does_its_cards_example(recipe, json_lines, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kind = re.search(r"^model: (\w+)", recipe.read_text(), re.MULTILINE)[1]
    flags = ["--size", "tiny", "--steps", "2", "--max-tokens", "200", "--keep-best", "0", "--output-dir", "out"]
    flags += ["--data", str(json_lines), *["--finetune-steps", "1"] * (kind == "cmlm")]
    assert main(["train", "--config", str(recipe), *flags]) == 0
    assert json.loads(Path("out/training.json").read_text())["updates"]["pretrain"] == 2
    model, report = AutoModelForSeq2SeqLM.from_pretrained("out", output_loading_info=True)
    assert type(model).__name__ == CLASSES.get(kind, "MarianMTModel") and not report["unexpected_keys"]
    assert Path("out/source.spm").exists() == (recipe.stem == "wmt-secoco")
    card = ModelCard.load("out/README.md")
    assert card.data.pipeline_tag == "translation" and "tok:13a" in card.text
    if recipe.stem.startswith("wmt"):
        exec(re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1], {})


@pytest.fixture
def script(json_lines, tmp_path, monkeypatch):
    def run(kind, *flags):
        data = ["--train_file", json_lines / "train.json", "--validation_file", json_lines / "val.json"]
        data += ["--source_lang", "en", "--target_lang", "de", "--output_dir", tmp_path / "out"]
        monkeypatch.setattr(sys, "argv", ["script", *map(str, (*data, *flags))])
        runpy.run_path(str(TRAINERS / f"train_{kind}.py"), run_name="__main__")

    return run


@pytest.mark.parametrize("kind", CLASSES)
def test_a_script_fine_tunes_marian_with_flags_over_yaml(kind, script, opus, json_lines, tmp_path):
    (tmp_path / "r.yaml").write_text(
        "max_steps: 50\nlearning_rate: 5e-4\ndo_train: true\nsave_steps: 1\nsource_prefix: '>>deu<< '\n"
    )
    flags = ["--config", tmp_path / "r.yaml", "--model_name_or_path", opus, "--max_steps", "2", "--do_eval"]
    script(kind, *flags, "--do_predict", "--test_file", json_lines / "val.json")
    out = tmp_path / "out"
    assert type(AutoModelForSeq2SeqLM.from_pretrained(out)).__name__ == CLASSES[kind]
    assert sorted(path.name for path in out.glob("checkpoint-*")) == ["checkpoint-1", "checkpoint-2"]
    assert "eval_bleu" in json.loads((out / "eval_results.json").read_text())
    assert len((out / "generated_predictions.txt").read_text().splitlines()) == 4
    assert "0.0005" in (out / "README.md").read_text()
    with pytest.raises(SystemExit, match="already holds a model"):
        script(kind, *flags)


def test_a_script_killed_while_saving_resumes_only_as_the_same_run(script, tmp_path, monkeypatch):
    flags = ["--size", "tiny", "--do_train", "--max_steps", "2", "--save_steps", "1", "--max_source_length", "1024"]
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(NATTrainer, "create_model_card", lambda *args, **kwargs: 1 / 0)
        script("secoco", *flags)
    with pytest.raises(SystemExit, match="different seed"):
        script("secoco", *flags, "--seed", "7")
    monkeypatch.setattr(NATTrainer, "training_step", None)  # there is none left to make
    script("secoco", *flags)
    assert (tmp_path / "out" / "README.md").exists() and not list((tmp_path / "out").glob("_*"))


def test_a_script_trains_a_new_model_and_refuses_an_unknown_key(script, tmp_path):
    (tmp_path / "r.yaml").write_text("size: tiny\nlearning_rat: 1\n")
    with pytest.raises(SystemExit, match="r.yaml, line 2: unknown setting learning_rat"):
        script("cmlm", "--config", tmp_path / "r.yaml")
    for flags, message in (
        (["--learning_rat", "1"], "learning_rat"),
        (["--do_train", "--do_predict"], "needs a --test_file"),
    ):
        with pytest.raises(SystemExit, match=message):
            script("cmlm", *flags)
    script("cmlm", "--size", "tiny", "--do_train", "--max_steps", "1", "--noise", "typing")
    assert AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "out").config.edit_thresholds


@pytest.mark.parametrize(
    ("name", "shape"), [("one-gpu", (1, 1)), ("several-gpus", (1, 8)), ("several-machines", (2, 16))]
)
def test_accelerate_reads_its_configs(name, shape):
    config = load_config_from_file(str(TRAINERS / "accelerate" / f"{name}.yaml"))
    assert (config.num_machines, config.num_processes) == shape
