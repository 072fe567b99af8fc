import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import sacrebleu

from hf_nat import Translator
from hf_nat.cli import main
from hf_nat.evaluation import files, repetition_rate

ROOT = Path(__file__).parents[2]
SOURCES = ["A dog runs across the grass.", "Two men in old blue shirts are playing football in a large city park."]
REFERENCES = ["Ein Hund läuft über das Gras.", "Zwei Männer in alten blauen Hemden spielen in einem Stadtpark Fußball."]
HYPOTHESES = ["Ein Hund läuft über das Feld.", "Zwei Männer in in blauen Hemden spielen Fußball."]
BLEU = sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCES]).score
NOISY, CLEAN = ["We has things to to do", "", "All is well."], ["We have things to do", "", "All is well."]
RECORDS = [
    {"text": "We has things to do", "source": NOISY[0], "rounds": [{"text": "", "edits": []}] * 3},
    {"text": "", "source": "", "rounds": []},
    {"text": NOISY[2], "source": NOISY[2]},
]
CORRECTIONS = "--noisy noisy --corrected corrected --clean clean"


def write(**texts):
    for name, lines in texts.items():
        Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(src=SOURCES, ref=REFERENCES, hyp=HYPOTHESES, noisy=NOISY, clean=CLEAN)


@pytest.fixture
def results(capsys):
    def run(flags, *more):
        assert main(["evaluate", "--json", *flags.split(), *map(str, more)]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def refusal(capsys):
    def run(flags):
        assert main(["evaluate", *flags.split()]) == 1
        output = capsys.readouterr()
        assert not output.out
        return output.err

    return run


def test_the_known_answer_for_ten_references(results):
    folder = Path(os.environ.get("WMT_MULTIREF", ROOT.parent / "shared" / "data" / "wmt-en-de" / "multiref"))
    if not folder.is_dir():
        pytest.skip("needs the ten WMT14 references of Ott et al. 2018; set WMT_MULTIREF to their folder")
    scores = results("--hyp", folder / "original.de", "--ref", *folder.glob("ref*.de"))
    assert round(scores["bleu"], 2) == 88.23 and scores["signatures"]["bleu"].startswith("nrefs:10|")


def test_files_are_scored_without_heavy_imports():
    code = (
        "import sys; from hf_nat.cli import main; main('evaluate --hyp hyp --ref ref --json'.split());"
        "assert not {'torch', 'transformers', 'datasets', 'evaluate', 'matplotlib'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert done.returncode == 0 and not done.stderr, done.stderr
    assert json.loads(done.stdout)["bleu"] == BLEU


def test_several_systems_are_tested_against_the_first(results):
    scores = results("--hyp hyp ref --hyp hyp --ref ref")
    assert "bleu" not in scores and [system["name"] for system in scores["systems"]] == ["hyp", "ref", "hyp"]
    baseline, better, copy = (system["p_value"] for system in scores["systems"])
    assert baseline is None and better < copy == 1


def test_the_table_and_the_report(capsys):
    Path("hyp").rename("\x1b[2Jhyp")
    write(corrected=CLEAN)
    assert main(["evaluate", *f"--hyp \x1b[2Jhyp --ref ref {CORRECTIONS} --report r.html".split()]) == 0
    for output in (capsys.readouterr().out, Path("r.html").read_text(encoding="utf-8")):
        assert all(part in output for part in (f"{BLEU:.2f}", "tok:13a", "4-gram", "recall", r"\x1b[2Jhyp"))
        assert "\x1b" not in output


@pytest.mark.parametrize("form", ["\ufeff{}\r\n{}\r\n", "{}\n{}", "{} \n{}\n\n \n"])
@pytest.mark.parametrize(("name", "lines"), [("hyp", HYPOTHESES), ("ref", REFERENCES)])
def test_files_as_people_save_them(form, name, lines, results):
    expected = results("--hyp hyp --ref ref")
    Path(name).write_bytes(form.format(*lines).replace("Ein ", "Ein\u2028").replace("Zwei ", "Zwei\r").encode())
    assert results("--hyp hyp --ref ref") == expected


def test_a_blank_translation_and_separate_accents_are_scored_with_a_warning(results, caplog):
    write(hyp=(lines := ["Ein Hund la\u0308uft über das Gras.", ""]))
    assert results("--hyp hyp --ref ref")["bleu"] == sacrebleu.corpus_bleu(lines, [REFERENCES]).score
    assert "'hyp', line 2: blank" in caplog.text and "'hyp', line 1: not in Unicode's composed form" in caplog.text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--hyp short --ref ref", "ref has 2 lines but short has 1, so line 2"),
        ("--hyp hyp --ref ref short", "short has 1"),
        ("--hyp latin --ref ref", "latin, line 2: byte 0xE4"),
        ("--hyp long --ref ref", "long, line 2: longer than the limit"),
        ("--hyp blank --ref blank", "no text to score"),
        ("--hyp hyp --ref blank", "blank has no text"),
        ("--hyp absent --ref ref", "absent"),
        ("--ref ref", "--hyp"),
        ("--hyp hyp", "--ref"),
        ("--model m --ref ref", "--source"),
        ("--model m --source src --ref ref", "m is neither a folder"),
        ("--hyp hyp --data d", "--source-lang"),
        ("--hyp hyp --ref ref --data d", "leave out"),
        ("--hyp hyp --ref ref --hyp-parses hyp", "--ref-parses"),
        ("--hyp hyp --ref ref --hyp-parses tree --ref-parses tree", "tree has 1 trees for 2 sentences"),
        ("--noisy noisy --clean clean", "--corrected"),
        ("--hyp hyp --ref ref --report ./ref", "overwrite the input"),
        ("--hyp hyp --ref ref --report src", "not an earlier report"),
        ("--hyp hyp --ref ref --report absent/r.html", "a folder that exists"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_lost(flags, message, refusal):
    write(short=["a"], blank=["", ""], long=["a", "a" * (files.MAX_LINE_CHARACTERS + 1)], tree=["(S (NN a))"])
    Path("latin").write_bytes("a\nä\n".encode("latin-1"))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in refusal(flags)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_file_over_the_limit_is_refused(refusal, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    assert "ref is larger than the limit" in refusal("--hyp hyp --ref ref")


def test_a_parser_may_skip_blank_translations(results):
    tree = "(S (NP (DT a) (NN b)) (VP (VBZ c) (RB d)))"
    write(hyp=["", HYPOTHESES[1]], ours=["", tree], theirs=["(NP (NN a))", tree])
    levels = results("--hyp hyp --ref ref --hyp-parses ours --ref-parses theirs")["syntax_bleu"]
    assert levels["1"] == sacrebleu.corpus_bleu(["", "DT NN VBZ RB"], [["NN", "DT NN VBZ RB"]]).score


def test_corrections_as_text_and_as_json_lines(results):
    expected = {"precision": 100, "recall": 100 / 3, "f1": 50, "errors_removed": 50, "clean_changed": 0}
    write(corrected=[record["text"] for record in RECORDS])
    assert results(CORRECTIONS) == {"corrections": expected | {"mean_rounds": None}}
    write(corrected=[*map(json.dumps, RECORDS), ""])
    assert results(CORRECTIONS) == {"corrections": expected | {"mean_rounds": 1}}


@pytest.mark.parametrize("line", ['{"text": "We', '{"text": 1}', '{"text": "a", "source": "another line"}'])
def test_a_bad_record_is_refused_with_its_line(line, refusal):
    write(corrected=[line, *map(json.dumps, RECORDS[1:])])
    assert "corrected, line 1" in refusal(CORRECTIONS)


def test_a_model_translates_and_its_repeats_are_counted_before_deduplication(with_length, pairs, results):
    scrambled = [(" ".join(sorted(source.split())), target) for source, target in pairs[:20]]  # on these it stutters
    sources, references = zip(*pairs[:40], *scrambled, strict=True)
    write(src=sources, ref=references)
    final, raw = (
        Translator.from_pretrained(with_length, **settings).translate(sources)
        for settings in ({}, {"deduplicate": False, "unseen_pair_penalty": 0})
    )
    scores = results("--source src --ref ref --model", with_length)
    assert scores["bleu"] == sacrebleu.corpus_bleu(final, [references]).score > 10
    assert scores["repetition_rate"] == repetition_rate(raw) > repetition_rate(final)


def test_a_corpus_gives_what_its_files_give(shipped, results):
    write(**{"test.en": SOURCES, "test.de": REFERENCES, "val.en": SOURCES, "val.de": HYPOTHESES})
    assert results("--data . --model", shipped) == results("--source src --ref ref --model", shipped)
    assert results("--hyp hyp --data . --split validation --source-lang en --target-lang de")["chrf"] == 100
