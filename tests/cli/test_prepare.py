import subprocess
import sys
from argparse import ArgumentParser

import pytest

from hf_nat.cli import prepare
from hf_nat.data.prepared import PreparedCorpus
from hf_nat.errors import InputError


def run(data, output, *flags):
    parser = ArgumentParser()
    prepare.add_arguments(parser)
    arguments = ["--data", data, "--source-lang", "src", "--target-lang", "tgt", "--output-dir", output, *flags]
    options = vars(parser.parse_args(list(map(str, arguments))))
    prepare.run(**{name: value for name, value in options.items() if value is not None})
    return PreparedCorpus.open(output)


def test_the_report_counts_every_pair(corpus_folder, tmp_path, capsys):
    (tmp_path / "more.csv").write_text("src,tgt\na,b\na,b\nc,\n")
    flags = ["--data", f"{tmp_path}/more.csv,weight=4", "--separate-vocabularies"]
    prepared = run(corpus_folder, tmp_path / "out", *flags)
    report = dict(line.rsplit(None, 1) for line in capsys.readouterr().out.splitlines())
    expected = {"dropped: empty": "1", "dropped: duplicate": "1", "training pairs": "301", "validation pairs": "10"}
    assert expected.items() <= report.items() and len(prepared.examples) == 304
    assert type(prepared.tokenizer).__name__ == "MarianTokenizer"


def test_a_model_can_lend_its_tokenizer(corpus_folder, tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path / "model")
    prepared = run(corpus_folder, tmp_path / "out", "--tokenizer", tmp_path / "model", "--test-size", 7)
    assert prepared.tokenizer.get_vocab() == tokenizer.get_vocab() and len(prepared.corpus.test) == 7


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--vocab-size", 10], "from 300"),
        (["--max-ratio", 0.5], "--max-ratio must be at least 1"),
        (["--test-size", 300], "Lower --test-size"),
        (["--target-lang", "src"], "both src"),
        (["--tokenizer", "/no/such/model"], "has no tokenizer"),
        (["--validation", "missing.tsv"], "missing.tsv does not exist"),
    ],
)
def test_bad_settings_are_refused_and_nothing_is_written(corpus_folder, tmp_path, flags, message):
    with pytest.raises(InputError, match=message):
        run(corpus_folder, tmp_path / "out", *flags)
    assert not list(tmp_path.iterdir())


def test_the_folder_of_the_data_is_not_written_to(corpus_folder):
    with pytest.raises(InputError, match="already holds other files"):
        run(corpus_folder, corpus_folder)


def test_help_needs_no_heavy_library():
    code = "import sys, hf_nat.cli.prepare; sys.exit(bool({'pyarrow', 'transformers', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
