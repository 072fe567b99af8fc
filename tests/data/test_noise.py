import runpy
import sys
from pathlib import Path
from random import Random

import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

from hf_nat import Noise, add_noise
from hf_nat.data.noise_profiles import PROFILES, word_lists
from hf_nat.errors import InputError

ENGLISH, CHINESE = "She sees the dog, and it runs.", "他们在家，我很高兴。"
LINES = [f"{ENGLISH} We have {index} of them." for index in range(60)]


def always(operation, text, language="en", **words):
    return Noise({operation: 1}, word_lists(language) | words)(text, Random(0))


@pytest.mark.parametrize(
    ("operation", "text", "language", "expected"),
    [
        ("drop_pronouns", ENGLISH, "en", "sees the dog, and runs."),
        ("drop_pronouns", CHINESE, "zh", "在家，很高兴。"),
        ("drop_function_words", ENGLISH, "en", "She sees dog, it runs."),
        ("drop_punctuation", ENGLISH, "en", "She sees the dog and it runs"),
        ("repeat", "a dog.", "en", "a a dog dog."),
        ("repeat", "好。", "zh", "好好。"),
        ("typos", "It has none", "en", "It have none"),
        ("typos", "再见", "zh-CN", "在"),
        ("swap_letters", "on it", "en", "no ti"),
        ("swap_letters", "高兴", "zh", "兴高"),
        ("case", "The DOG", "en", "the dog"),
    ],
)
def test_each_operation(operation, text, language, expected):
    assert always(operation, text, language).startswith(expected)


def test_a_slip_is_one_edit_with_a_key_that_is_near():
    typed = {Noise({"slips": 1}, {})("ss", Random(seed)) for seed in range(400)}
    assert {"s", "sss", "sa", "ws", "sds"} <= typed and set("".join(typed)) == set("sadwezx")


def test_the_wmt_profile_has_the_papers_rates():
    words = [f"w{chr(97 + index % 26)}{chr(97 + index // 26)}" for index in range(500)]
    noise, lost, repeats, added = Noise.load("wmt"), 0, 0, 0
    for index in range(100):
        noisy = noise.line(index, " ".join(words)).split()
        own = [word for word in noisy if word in set(words)]
        lost, repeats, added = (
            lost + 500 - len(set(own)),
            repeats + len(own) - len(set(own)),
            added + len(noisy) - len(own),
        )
    assert [count / 500 for count in (lost, repeats, added)] == pytest.approx([2, 1.4, 0.6], abs=0.15)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize(("language", "text"), [("en", ENGLISH), ("zh", CHINESE)])
def test_every_profile_spoils_some_lines_in_both_languages(profile, language, text):
    assert 5 < sum(Noise.load(profile, language).line(index, text) != text for index in range(200)) < 200


@given(st.text(), st.integers(0, 99))
def test_literals_and_lines_survive_any_noise(text, seed):
    literals = [">>deu<<", "1100", "ann@example.org", "https://example.org/a", "<b>", "{name}"]
    noise = Noise(dict.fromkeys(PROFILES["mixed"], 0.5), word_lists("en"))
    line = " and the dog, ".join(literals)
    assert all(literal in noise.line(seed, line) for literal in literals) and noise.line(seed, line).startswith(
        ">>deu<<"
    )
    assert noise.line(seed, text).count("\n") == text.count("\n")


def test_every_interface_gives_the_same_lines_for_any_number_of_workers(tmp_path, monkeypatch):
    noise = Noise.load()
    [expected] = noise.blocks([LINES], seed=3)
    assert expected != LINES and [expected] != list(noise.blocks([LINES], seed=4))
    assert sum(noise.blocks([LINES[:7], LINES[7:]], seed=3, workers=2), []) == expected
    nested = Dataset.from_dict({"translation": [{"en": line} for line in LINES]})
    for options in ({}, {"batched": True, "batch_size": 7, "num_proc": 2}):
        settings = {"noise": noise, "column": "en", "seed": 3}
        assert nested.map(add_noise, with_indices=True, fn_kwargs=settings, **options)[:]["noisy"] == expected

    (tmp_path / "in.en").write_text("\n".join(LINES))
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "in.en"), str(tmp_path / "out.parquet"), "--seed", "3"])
    runpy.run_path(str(Path(__file__).parents[2] / "data_scripts" / "synthesize_noise.py"), run_name="__main__")
    assert Dataset.from_parquet(str(tmp_path / "out.parquet"), cache_dir=tmp_path)[:] == {
        "clean": LINES,
        "noisy": expected,
    }


def test_a_file_sets_rates_and_words(tmp_path):
    text = "profile: speech\r\nfillers:\r\n  words: [no, well]\r\nrepeat: 5e-2\r\n"
    text += "drop-pronouns: {rate: 1, words: Thou}\r\n"
    (tmp_path / "n.yaml").write_bytes(text.encode("utf-8-sig"))
    noise = Noise.load(tmp_path / "n.yaml")
    assert noise.rates == PROFILES["speech"] | {"repeat": 0.05, "drop_pronouns": 1}
    assert (noise.words["fillers"], noise.words["drop_pronouns"]) == (("no", "well"), ("thou",))


@pytest.mark.parametrize(
    "line",
    [
        "filers: 0.1",
        "delete: 5",
        "delete: 2%",
        "delete: nan",
        "fillers: 0.1",
        "insert: {words: [a]}",
        "profile: loud",
        "case: {words: [a]}",
    ],
)
def test_a_bad_line_is_named(tmp_path, line):
    (tmp_path / "n.yaml").write_text(f"repeat: 0.1\n{line}\n")
    with pytest.raises(InputError, match="n.yaml, line 2"):
        Noise.load(tmp_path / "n.yaml", "fi")
