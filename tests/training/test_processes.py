"""Two real processes on the CPU."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from hf_nat import Translator
from hf_nat.data.batching import TokenBudgetSampler

SCRIPT = Path(__file__).with_name("processes.py")
PROGRAM = runpy.run_path(str(SCRIPT))


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    return PROGRAM["compute"](tmp_path_factory.mktemp("one"), 1)[1]


@pytest.fixture(scope="module")
def two(tmp_path_factory, launch):
    folder = tmp_path_factory.mktemp("two")
    launch(SCRIPT, folder)
    return torch.load(folder / "results.pt")


@pytest.mark.parametrize("name", PROGRAM["RUNS"])
def test_two_processes_with_accumulation_give_the_gradients_of_one(one, two, name):
    assert any(gradient.abs().max() > 1e-2 for gradient in one[name].values())
    assert_close(two[name], one[name], atol=1e-5, rtol=0)


def test_evaluation_and_prediction_return_each_example_once(two):
    assert two["rows"] == [two["targets"]] * 3


def test_a_resume_inside_a_later_epoch_ends_with_the_same_weights(two):
    assert two["updates"] == 9
    assert_close(two["resumed"], two["unbroken"], atol=0, rtol=0)


@pytest.mark.parametrize("processes", [2, 3, 8])
def test_every_process_gets_equally_many_batches_and_no_pair_twice(processes):
    batches = list(TokenBudgetSampler(np.full((50, 2), 10), 100, 0, processes))
    assert len(batches) % processes == 0 and sorted(sum(batches, [])) == list(range(50))


def test_the_command_distils_and_trains_in_two_processes(launch, corpus_folder, opus, tmp_path):
    flags = ["--source-lang", "src", "--target-lang", "tgt", "--steps", "3", "--finetune-steps", "2", "--noise", "wmt"]
    teacher = ["--teacher", opus, "--teacher-prefix", ">>deu<<"]
    log = launch("-m", "hf_nat", "train", "--data", corpus_folder, "--output-dir", tmp_path, *flags, *teacher)
    assert json.loads((tmp_path / "training.json").read_text())["num_processes"] == 2
    assert log.count("Training a cmlm model") == log.count("Saved the model") == 1
    assert len(Translator.from_pretrained(tmp_path, runtime="torch", mode="edit").translate(["old cats"])) == 1
