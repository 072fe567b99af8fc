import json
import subprocess
import sys

import pytest

from hf_nat import Translator
from hf_nat.cli import main

COMMAND = [sys.executable, "-m", "hf_nat"]


def run(*arguments, stdin=b""):
    return subprocess.run([*COMMAND, *arguments], input=stdin, capture_output=True, timeout=300)


@pytest.fixture(scope="module")
def translator(shipped):
    """Also fills the export cache."""
    return Translator.from_pretrained(shipped)


def test_train_then_translate(corpus_folder, tmp_path):
    (tmp_path / "r.yaml").write_text("source_lang: src\ntarget_lang: tgt\nepochs: 1\nfinetune_epochs: 9\n")
    paths = ["--data", corpus_folder, "--output-dir", tmp_path / "m", "--config", tmp_path / "r.yaml"]
    trained = run("train", *paths, "--finetune-epochs", "1")
    assert trained.returncode == 0 and not trained.stdout, trained.stderr
    updates = json.loads((tmp_path / "m" / "training.json").read_text())["updates"]
    assert updates["pretrain"] == updates["finetune"] > 0
    assert len(Translator.from_pretrained(tmp_path / "m").translate(["old cats sleep"])[0]) > 0


def test_one_line_comes_out_for_each_line_in(shipped, translator):
    result = run("translate", shipped, stdin="\ufeffA dog runs.\r\n\r\n42\nA dog\u2028runs.\nA\rdog runs.".encode())
    (dog,) = translator.translate(["A dog runs."])
    assert "Hund" in dog and result.stdout.decode() == f"{dog}\n\n42\n{dog}\n{dog}\n"
    assert result.returncode == 0 and not result.stderr


def test_bad_bytes_stop_with_their_line_and_keep_what_came_before(shipped, translator):
    result = run("translate", shipped, stdin=b"1\n2\ncaf\xe9\n")
    assert (result.returncode, result.stdout) == (1, b"1\n2\n")
    assert result.stderr.decode().startswith("hf-nat: error: standard input, line 3: byte 0xE9 is not UTF-8")


def test_each_line_is_answered_at_once_and_a_closed_pipe_is_quiet(shipped, translator):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "translate", shipped], bufsize=0, **pipes) as process:
        process.stdin.write(b"A dog runs.\n")
        assert b"Hund" in process.stdout.readline()
        process.stdout.close()
        assert not process.communicate(b"A cat sleeps.\n", timeout=60)[1]


def test_an_exported_model_translates_without_torch(shipped, translator):
    program = "import sys; from hf_nat.cli import main; main(sys.argv[1:]); sys.exit('torch' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", program, "translate", shipped], input=b"A dog.", capture_output=True)
    assert result.returncode == 0 and b"Hund" in result.stdout


def test_translate_and_noise_read_a_corpus(shipped, translator, tmp_path, capfd):
    (tmp_path / "test.csv").write_text('de,en\nx,"A dog runs, jumps."\ny,\n')
    (tmp_path / "n.yaml").write_text("repeat: 1")
    assert main(["translate", str(shipped), "--data", str(tmp_path / "test.csv")]) == 0
    assert capfd.readouterr().out.splitlines() == translator.translate(["A dog runs, jumps.", ""])
    assert main(["noise", "--profile", str(tmp_path / "n.yaml"), "--data", str(tmp_path)]) == 0
    assert capfd.readouterr().out == "A A dog dog runs runs, jumps jumps.\n\n"


def test_errors_are_one_line_with_a_failing_status(tmp_path, capsys):
    flags = ["--source-lang", "en", "--target-lang", "de", "--output-dir", str(tmp_path / "out")]
    assert main(["train", "--data", str(tmp_path), *flags]) == 1
    assert capsys.readouterr().err.startswith(f"hf-nat: error: {tmp_path}/train.en does not exist")
    assert not (tmp_path / "out").exists()
