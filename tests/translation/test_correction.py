"""Repairing text, with the shipped Secoco model and with heads that are told what to say."""

import json
import os
import pty
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_nat import Translator
from hf_nat.data.lines import read_lines
from hf_nat.data.tokenizer import train_tokenizer
from hf_nat.data.vocabulary import vocabulary_of
from hf_nat.data.words import Edit, apply_edits
from hf_nat.errors import InputError
from hf_nat.evaluation import edit_scores
from hf_nat.translation.correction import Correction, Corrector, Round
from hf_nat.translation.explanation import explanation
from hf_nat.translation.lexicon import Lexicon
from hf_nat.translation.splitting import Splitter

REPAIRS = {
    "A man is is riding a bike.": "A man is riding a bike.",
    "A um woman sits on a bench.": "A woman sits on a bench.",
    "Two chidlren are playing in the park.": "Two children are playing in the park.",
    "A man is standing in front a building.": "A man is standing in front of a building.",
    "A man is, uh, riding a bike, um.": "A man is riding a bike.",
    "A  dog\truns uh through the the grass.  A boy is smiilng. ": "A  dog\truns through the grass.  A boy is smiling. ",
}


@pytest.fixture(scope="module")
def translator(shipped_secoco):
    return Translator.from_pretrained(shipped_secoco, mode="edit")


def test_each_kind_of_error_is_repaired_and_the_spacing_is_kept(translator, shipped_secoco):
    assert translator.correct(REPAIRS) == list(REPAIRS.values())
    assert Translator.from_pretrained(shipped_secoco, runtime="torch").correct(REPAIRS) == list(REPAIRS.values())
    assert translator.translate(REPAIRS) == Translator.from_pretrained(shipped_secoco).translate(REPAIRS.values())


@pytest.mark.parametrize(
    "text",
    [
        "A man named Brian Wlaker is standing in Walla Walla.",
        *(f"{name} is sitting on a bench." for name in ("Tom", "Fred", "Carl", "Jon", "Gary", "Amy")),
        "A man holds a 35 mm camera.",
        "Use a 10 mm wrench on the bolt.",
        "Er geht um die Ecke.",
        "谢谢你，妈妈。",
        "A runner wearing number 11 11 is holding 1100 balloons.",
        "A sign reads https://example.org/teh and ann@exmaple.org and <b id=x> and {usre}.",
        "Do you know what the committee has had to say about teh budget deficit?",
        "\ufeff Ein Mann fährt mit dem Rad.\u00a0\r\n\n",
        "A cafe\u0301 with two kayaks in front of it.",
    ],
)
def test_names_literals_and_other_domains_are_left_alone(translator, text):
    assert translator.correct([text]) == [text]


@given(
    st.lists(
        st.sampled_from([*REPAIRS, "the", "um", " ", "\t", "\n", "\r", ".", "é", "你", "😀", "7", "<b>", "\ufeff"]),
        max_size=30,
    ).map("".join)
)
def test_the_explained_edits_are_the_only_changes(translator, text):
    [correction] = translator.explain([text])
    for step in correction.rounds:
        assert all(text[edit.start : edit.end] == edit.deleted for edit in step.edits)
        assert (text := apply_edits(text, step.edits)) == step.text
    assert text == correction.text and text.count("\n") == correction.source.count("\n")


def test_on_multi30k_and_on_news(translator, multi30k):
    from random import Random

    from benchmarks.correction import one_error

    clean, generator = read_lines(multi30k / "val.en"), Random(1)
    noisy = [one_error(line, generator)[1] for line in clean]
    assert edit_scores(noisy, translator.correct(noisy), clean).errors_removed >= 60
    for path in filter(
        lambda path: path.exists(), (multi30k / "val.en", multi30k.parent / "wmt-en-de" / "newstest2013.en")
    ):
        lines = read_lines(path)
        assert edit_scores(lines, translator.correct(lines), lines).clean_changed <= 2


def told(texts, instructions):
    """A corrector whose heads, given a text, delete the token at one place and insert one there."""
    vocabulary = vocabulary_of(train_tokenizer(texts * 2, 1000))

    def propose(rows):
        for ids in rows:
            place, delete, token = instructions.get(vocabulary.decode(ids), (0, 0, None))
            here = (np.arange(len(ids)) == place).astype(float)
            options = np.full((len(ids), 1), vocabulary.source_tokens.index(token or "</s>"))
            yield here * delete, here * bool(token), options, np.ones(options.shape)

    splitter = Splitter(vocabulary, {"max_position_embeddings": 256})
    return Corrector(propose, splitter, Lexicon().with_text(texts, []), {"familiarity": 0})


def test_a_leading_filler_takes_its_comma(translator):
    assert translator.correct(["Um, a man is riding a bike."])[0].lower() == "a man is riding a bike."


def test_a_cycle_ends_the_editing():
    corrector = told(["we go", "We go"], {"we go": (0, 1, " We"), "We go": (0, 1, " we")})
    assert [step.text for step in corrector.correct(["we go"])[0].rounds] == ["We go"]


def test_chinese_is_edited_by_character_and_a_space_gives_way_to_a_comma():
    texts = ["他，很好", "好，他，走", "走", "很好"]
    corrector = told(texts, {"他 很好": (1, 1, "，")})
    assert corrector.correct(["他 很好"])[0].text == "他，很好"


def test_the_explanation_is_the_papers_table_3():
    first = [Edit(3, 6, "has", "have"), Edit(16, 19, " to", "")]
    rounds = [Round("We have things to do", first), Round("We have things to do.", [Edit(20, 20, "", ".")])]
    assert explanation(Correction("We has things to to do", rounds)).splitlines() == [
        "0           We has things to to do",
        "1 delete    We [-has-] things to[- to-] do",
        "  insert    We {+have+} things to do",
        "2 no delete",
        "  insert    We have things to do{+.+}",
    ]
    assert "\x1b" not in explanation(Correction("\x1b[2J", []))


def test_the_command_keeps_every_other_byte_and_explains_in_json_and_in_colour(translator, shipped_secoco):
    command = [sys.executable, "-m", "hf_nat", "correct", shipped_secoco]
    text = "\ufeffA dog um runs.\r\n\r\n A cat  sleeps.\nA dog um runs."

    def run(*flags, stdout=subprocess.PIPE):
        return subprocess.run(
            [*command, *flags], input=text.encode(), stdout=stdout, check=True, env=os.environ | {"NO_COLOR": ""}
        ).stdout

    assert run() == text.replace(" um", "").encode()
    first = json.loads(run("--explain", "--json").splitlines()[0])
    assert first["rounds"] == [
        {"text": "A dog runs.", "edits": [{"start": 5, "end": 8, "deleted": " um", "inserted": ""}]}
    ]
    screen, terminal = pty.openpty()
    run("--explain", stdout=terminal)
    assert b"A dog\x1b[31;9m um\x1b[0m runs." in os.read(screen, 9999)


def test_a_model_with_no_heads_says_how_to_get_them(with_length):
    with pytest.raises(InputError, match="no edit heads.*--model secoco"):
        Translator.from_pretrained(with_length, mode="edit")
