"""The default run, which trains its own teacher."""

import json
from dataclasses import replace

import pytest

from hf_nat import Translator
from hf_nat.data.corpus import read_corpus
from hf_nat.data.prepared import prepare
from hf_nat.data.tokenizer import learn_tokenizer
from hf_nat.errors import InputError
from hf_nat.workflows import sub_runs
from hf_nat.workflows.distill import distill
from hf_nat.workflows.recipe import Recipe
from hf_nat.workflows.train import train


def test_a_run_back_translates_trains_a_teacher_distils_and_resumes(ordered_pairs, tmp_path, monkeypatch):
    # With no header, only the order of the columns says which language is which.
    (tmp_path / "pairs.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in ordered_pairs[:200]))
    for side, (name, part) in enumerate((("more.en", ordered_pairs[200:250]), ("more.de", ordered_pairs[250:]))):
        (tmp_path / name).write_text("".join(f"{pair[side]}\n" for pair in part))
    data, more, back, out = (str(tmp_path / name) for name in ("pairs.tsv", "more.en", "more.de", "out"))
    recipe = Recipe([data], "en", "de", out, monolingual=[more], back_translate=[back], keep_best=0, copy_share=0)
    recipe = replace(recipe, teacher_epochs=25, steps=80, finetune_steps=10)

    distilled = sub_runs._Steps.distilled
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(sub_runs._Steps, "distilled", lambda *args: distilled(*args) and 1 / 0)
        train(recipe)
    with pytest.raises(InputError, match="different --seed"):
        train(replace(recipe, seed=5))
    summary = train(recipe)

    teacher = json.loads((tmp_path / "out" / "teacher" / "training.json").read_text())
    assert 200 < teacher["pairs"] < 300 and 500 < summary["pairs"] <= 1000 and summary["validation_bleu"] > 60
    assert "Kowalczyk" in Translator.from_pretrained(out).translate(["old Kowalczyk sleep near red bridges"])[0]
    assert not any(str(tmp_path) in path.read_text() for path in (tmp_path / "out").rglob("README.md"))


def test_a_missing_file_is_refused_before_the_teacher_is_trained(corpus_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(sub_runs._Steps, "trained", None)
    with pytest.raises(InputError, match="missing.txt"):
        train(Recipe([str(corpus_folder)], "src", "tgt", str(tmp_path / "out"), monolingual=["./missing.txt"]))


def test_a_distilled_corpus_keeps_its_weights_and_gets_no_second_teacher(with_length, corpus_folder, tmp_path):
    corpus = read_corpus(f"{corpus_folder},weight=3", "src", "tgt")
    prepared = prepare(corpus, tmp_path / "prepared", learn_tokenizer(corpus, 300))
    distill(with_length, tmp_path / "distilled", "src", "tgt", [str(prepared.folder)])
    assert set(read_corpus(tmp_path / "distilled", "src", "tgt").weights) == {3}
    assert sub_runs.unless_distilled(Recipe([str(tmp_path / "distilled")], "src", "tgt", "out")).teacher == "none"
