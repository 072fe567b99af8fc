import itertools
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_nat import NATTrainer, Translator
from hf_nat.data.corpus import read_corpus
from hf_nat.errors import InputError
from hf_nat.workflows import stages
from hf_nat.workflows import train as workflow
from hf_nat.workflows.recipe import Recipe
from hf_nat.workflows.tuning import tune_decoding, validation_bleu


@pytest.fixture(scope="module")
def recipe(corpus_folder, tmp_path_factory):
    """The recipe of a finished run."""
    output = str(tmp_path_factory.mktemp("model"))
    recipe = Recipe(
        [str(corpus_folder)], "src", "tgt", output, teacher="none", ngram_size=2, epochs=2, finetune_epochs=1
    )
    workflow.train(recipe)
    return recipe


def assert_same_weights(first, second):
    weights = [load_file(f"{folder}/model.safetensors") for folder in (first, second)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.mark.parametrize("batches_before_the_kill", [7, 10, 16, 19])
def test_an_interrupted_run_resumes_to_the_same_weights(recipe, tmp_path, monkeypatch, batches_before_the_kill):
    again, step, steps = replace(recipe, output_dir=str(tmp_path)), NATTrainer.training_step, []

    def dying_step(*args):
        if len(steps) == batches_before_the_kill:
            raise KeyboardInterrupt
        steps.append(1)
        return step(*args)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stages, "_SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(NATTrainer, "training_step", dying_step)
        workflow.train(again)
    (tmp_path / "unfinished" / "pretrain" / "checkpoint-999").mkdir()  # as a kill during a save would leave it
    with pytest.raises(InputError, match="unfinished run with different --seed"):
        workflow.train(replace(again, seed=7))
    workflow.train(again)
    assert_same_weights(tmp_path, recipe.output_dir)
    assert AutoModelForSeq2SeqLM.from_pretrained(tmp_path).config.can_refine == (
        AutoModelForSeq2SeqLM.from_pretrained(recipe.output_dir).config.can_refine
    )
    assert not (tmp_path / "unfinished").exists()


@pytest.mark.parametrize("place", ["during a save", "between the stages", "while the model is written"])
def test_a_kill_outside_an_update_changes_nothing(recipe, tmp_path, monkeypatch, place):
    """Both stages end inside an epoch, and at a learning rate that is not zero."""
    recipe = replace(
        recipe,
        ngram_size=None,
        glancing=0.5,
        vocabulary_sample=50,
        noise="wmt",
        steps=4,
        finetune_steps=2,
        schedule="inverse_sqrt",
    )
    unbroken = workflow.train(replace(recipe, output_dir=str(tmp_path / "unbroken")))
    owner, name, calls_before = {
        "during a save": (NATTrainer, "_save_rng_state", 2),
        "between the stages": (NATTrainer, "get_train_dataloader", 1),
        "while the model is written": (workflow, "write_card", 0),
    }[place]
    function, calls = getattr(owner, name), itertools.count()

    def dying(*args):
        if next(calls) == calls_before:
            raise KeyboardInterrupt
        return function(*args)

    again = replace(recipe, output_dir=str(tmp_path / "killed"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stages, "_SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(owner, name, dying)
        workflow.train(again)
    assert workflow.train(again)["updates"] == unbroken["updates"] == {"pretrain": 4, "finetune": 2}
    assert_same_weights(tmp_path / "killed", tmp_path / "unbroken")


def test_the_two_stages_run_apart_give_the_same_model(recipe, tmp_path):
    workflow.train(replace(recipe, output_dir=str(tmp_path / "a"), finetune_epochs=0, keep_best=0))
    workflow.train(replace(recipe, output_dir=str(tmp_path / "b"), init_from=str(tmp_path / "a"), epochs=0))
    assert_same_weights(tmp_path / "b", recipe.output_dir)


def test_nothing_is_overwritten(recipe, corpus_folder):
    with pytest.raises(InputError, match="already holds a finished model"):
        workflow.train(recipe)
    with pytest.raises(InputError, match="already holds other files"):
        workflow.train(replace(recipe, output_dir=str(corpus_folder)))


def test_tuning_repairs_a_length_predictor_that_guesses_short(with_length, pairs):
    model, tokenizer = AutoModelForSeq2SeqLM.from_pretrained(with_length), AutoTokenizer.from_pretrained(with_length)
    sources = [source for source, _ in pairs[:20]]
    pairs = list(zip(sources, Translator.from_pretrained(with_length, runtime="torch").translate(sources), strict=True))
    model.length_predictor.shares.bias.data[0] -= 0.2
    before = validation_bleu(model, tokenizer, pairs, length_offset=0)
    assert tune_decoding(model, tokenizer, pairs) == validation_bleu(model, tokenizer, pairs) > before


def test_the_baseline_is_stock_marian_and_ctranslate2_agrees_with_it(recipe, tmp_path):
    from benchmarks.ctranslate2_peer import Peer, convert

    folder = tmp_path / "marian"
    summary = workflow.train(replace(recipe, model="marian", output_dir=str(folder), epochs=20, finetune_epochs=None))
    assert summary["validation_bleu"] > 20
    assert type(AutoModelForSeq2SeqLM.from_pretrained(folder)).__name__ == "MarianMTModel"
    sources = [source for source, _ in read_corpus(recipe.data, "src", "tgt").validation]
    peer = Peer(convert(folder, tmp_path / "ct2"), "float32", beam=1, workers=1, threads=1, batch=0)
    assert peer.translate(sources) == Translator.from_pretrained(folder, num_beams=1).translate(sources)
