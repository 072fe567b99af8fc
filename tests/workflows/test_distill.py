import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from transformers import AddedToken, AutoModelForSeq2SeqLM, AutoTokenizer, M2M100Config, M2M100Tokenizer, T5Config

from hf_nat.data.corpus import read_corpus, read_pairs
from hf_nat.errors import InputError
from hf_nat.workflows import teacher as teachers
from hf_nat.workflows.distill import distill
from hf_nat.workflows.teacher import TeacherSettings, open_teacher

LANGUAGES = ("src", "tgt")


def rows(folder):
    return list(zip(*read_pairs(folder, *LANGUAGES)[:].values(), strict=True))


@pytest.fixture(scope="module")
def distilled(opus, corpus_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("distilled")
    counts = distill(opus, folder, *LANGUAGES, [str(corpus_folder)], prefix=">>deu<<", shard_size=2)
    assert counts == {"rows": 300, "too_long": 0, "empty": 0, "runaway": 0, "unspellable": 0}
    return folder


def test_the_targets_are_the_teachers_and_validation_keeps_its_own(distilled, corpus_folder, ordered_pairs):
    assert [source for source, _ in rows(distilled)] == [source for source, _ in rows(corpus_folder)]
    assert len(set(rows(distilled)) & set(ordered_pairs)) > 280
    assert read_corpus(distilled, *LANGUAGES).validation == read_corpus(corpus_folder, *LANGUAGES).validation


def test_killed_and_resumed_in_two_processes_no_row_is_lost_doubled_or_moved(
    distilled, opus, corpus_folder, tmp_path, launch
):
    command = ["-m", "hf_nat", "distill", "--teacher", opus, "--data", corpus_folder, "--output-dir", tmp_path]
    command += ["--source-lang", "src", "--target-lang", "tgt", "--prefix", ">>deu<<", "--shard-size", "2"]
    with subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL) as process:
        while len(list(tmp_path.glob("train-*"))) < 3 and process.poll() is None:
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("train-*")}
    with pytest.raises(InputError, match="their names say 150"):
        rows(tmp_path)
    assert "in 2 processes" in launch(*command)
    assert rows(tmp_path) == rows(distilled)
    assert written == {path: path.stat().st_mtime_ns for path in written}


def test_it_refuses_to_resume_with_another_teacher_or_corpus(distilled, opus, corpus_folder, tmp_path):
    other = shutil.copytree(opus, tmp_path / "other")
    settings = {"prefix": ">>deu<<", "shard_size": 2}
    assert distill(other, distilled, *LANGUAGES, [str(corpus_folder)], **settings)["rows"] == 300  # only moved
    model = AutoModelForSeq2SeqLM.from_pretrained(opus)
    model.final_logits_bias += 1
    model.save_pretrained(other)
    with pytest.raises(InputError, match="another teacher"):
        distill(other, distilled, *LANGUAGES, [str(corpus_folder)], **settings)
    with pytest.raises(InputError, match="another corpus"):
        distill(opus, distilled, *LANGUAGES, [str(corpus_folder / "val")], **settings)
    with pytest.raises(InputError, match="already holds other files"):
        distill(opus, other, *LANGUAGES, [str(corpus_folder)], **settings)
    with pytest.raises(InputError, match="must be a tag: >>deu<<, >>nld<<"):
        distill(opus, tmp_path / "new", *LANGUAGES, [str(corpus_folder)])


def test_a_failed_row_keeps_its_original_target_and_is_counted(opus, tmp_path, monkeypatch):
    (tmp_path / "c.tsv").write_text(f"src\ttgt\nold\ta\ncats\tb\ndogs\tc\n{'old ' * 99}\td\nsing\te\n")
    (tmp_path / "mono.txt").write_text("wait\n\nplay\n")
    vela = AutoTokenizer.from_pretrained(opus).convert_tokens_to_ids("▁vela")
    replies = [[0], [vela] * 40, [vela, 1], [vela], [], [vela]]
    monkeypatch.setattr(teachers._OwnTeacher, "run", lambda self, sources: replies)
    parts = [str(tmp_path / "c.tsv")], [str(tmp_path / "mono.txt")]
    counts = distill(opus, tmp_path / "out", *LANGUAGES, *parts, prefix=">>deu<<")
    assert [target for _, target in rows(tmp_path / "out")] == ["a", "b", "c", "d", "vela", "", "", "vela"]
    assert counts == {"rows": 8, "too_long": 1, "empty": 3, "runaway": 1, "unspellable": 1}


def foreign_teacher(kind, opus, folder):
    """Random weights, so what it writes depends on every token that it is given."""
    torch.manual_seed(0)
    if kind == "t5":
        tokenizer = AutoTokenizer.from_pretrained(opus)
        tokenizer.add_special_tokens({"bos_token": "<unk>"})
        tasks = {"translation_en_to_de": {"prefix": "old cats "}}
        ids = {"pad_token_id": tokenizer.pad_token_id, "decoder_start_token_id": tokenizer.pad_token_id}
        shape = {"d_model": 32, "d_ff": 32, "d_kv": 8, "num_heads": 4, "num_layers": 1, "initializer_factor": 3.0}
        config = T5Config(vocab_size=len(tokenizer), eos_token_id=0, task_specific_params=tasks, **ids, **shape)
    else:
        pieces = [token for token in json.loads((opus / "vocab.json").read_text()) if token[0] not in "<>"]
        table = {token: index for index, token in enumerate(["<s>", "<pad>", "</s>", "<unk>", *pieces])}
        (folder / "vocab.json").write_text(json.dumps(table))
        files = folder / "vocab.json", str(opus / "source.spm")
        codes = {
            index: AddedToken(code, special=True) for code, index in M2M100Tokenizer(*files).lang_token_to_id.items()
        }
        tokenizer = M2M100Tokenizer(*files, added_tokens_decoder=codes)
        shape = {
            f"{side}_{n}": v
            for side in ("encoder", "decoder")
            for n, v in {"layers": 1, "ffn_dim": 32, "attention_heads": 4}.items()
        }
        config = M2M100Config(vocab_size=len(table) + 108, d_model=32, init_std=0.4, **shape)
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return tokenizer


@pytest.mark.parametrize("runtime", ["torch", "ctranslate2"])
@pytest.mark.parametrize("kind", ["t5", "m2m"])
def test_a_teacher_gets_its_prefix_or_its_language_codes(kind, runtime, opus, tmp_path):
    tokenizer, texts = foreign_teacher(kind, opus, tmp_path), ["dogs sing", "birds wait near red boats"]
    teacher = open_teacher(tmp_path, TeacherSettings("en", "de", num_beams=1), runtime, "cpu", 1)
    found = teacher.run(teacher.encode([teacher.prefix + text for text in texts]))
    first = {"forced_bos_token_id": tokenizer.get_lang_id("de")} if kind == "m2m" else {}
    for text, ids in zip(texts, found, strict=True):
        inputs = tokenizer("old cats " * (kind == "t5") + text, return_tensors="pt")
        expected = AutoModelForSeq2SeqLM.from_pretrained(tmp_path).generate(**inputs, max_length=8, **first)
        assert ids[:4] == expected[0, 1 + len(first) :][:4].tolist()
    with pytest.raises(InputError, match="no task for these languages|no language xx"):
        open_teacher(tmp_path, TeacherSettings("en", "xx"), runtime, "cpu", 1)


def test_the_script_takes_one_of_our_one_pass_models(tmp_path, corpus_folder, ordered_pairs, monkeypatch):
    import runpy

    root = Path(__file__).parents[2]
    arguments = [root / "tests" / "formats" / "cmlm-1", corpus_folder, *LANGUAGES, tmp_path]
    monkeypatch.setattr(sys, "argv", ["", *map(str, arguments)])
    runpy.run_path(str(root / "data_scripts" / "distill.py"), run_name="__main__")
    assert len(set(rows(tmp_path)) & set(ordered_pairs)) > 280
