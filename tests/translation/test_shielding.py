"""Addresses, placeholders, markup and numbers, through models that behave well and badly."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_nat import Translator
from hf_nat.data.vocabulary import vocabulary_of
from hf_nat.translation.numbers import lost_numbers
from hf_nat.translation.splitting import Splitter

VERBATIM = [
    *(
        "https://example.org/a_(b)?q=1&r=%20#top",
        "HTTP://Example.com/the/the",
        "www.example.co.uk",
        "example.com/x.html",
    ),
    *("o'neil+news@mail.example.org", "mailto:a@b.de", "https://example.org/" + "cafe\u0301/" * 400),
    *("{name}", "{{ user.first  name }}", "${0}", "{}", "%s", "%(count)d", "%1$s", "{a}{b}"),
    *(
        "amazon.co.jp",
        "Example.COM:8080/~ann#top",
        "192.168.0.1/admin",
        "r&d@x.de",
        "%-10s",
        "%ld",
        "<code>a a < b</code>",
    ),
    "{n, plural, one {# dog. Um the the end} other {# dogs}}",
]
TAGS = [
    "<b>",
    "</b>",
    "<br/>",
    "<0>",
    "</p>",
    '<a href="x?a>b"  title="It is is big. Um, so.">',
    "<!-- the > the end -->",
]
WORDS = ["A", "dog", "the", "the", "um", "runs", "runs.", "Two", "men,", "chidlren", "X", "2500"]
LINES = st.lists(st.sampled_from(VERBATIM + TAGS + 3 * WORDS), min_size=1, max_size=14)


class Scripted:
    def __init__(self, vocabulary, function):
        self.vocabulary, self.function, self.seen = vocabulary, function, []

    def run(self, rows):
        self.seen += (texts := [self.vocabulary.decode(row) for row in rows])
        return self.vocabulary.encode(list(map(self.function, texts)))


@pytest.fixture(scope="module")
def make(tokenizer):
    vocabulary = vocabulary_of(tokenizer)
    return lambda function: Translator(
        Scripted(vocabulary, function), Splitter(vocabulary, {"max_position_embeddings": 99})
    )


def assert_kept(parts, result):
    for literal in sorted({*parts} & {*VERBATIM, *TAGS}, key=len, reverse=True):
        assert result.count(literal) == parts.count(literal)
        result = result.replace(literal, f"⟦{TAGS.index(literal)}⟧" if literal in TAGS else " ")
    assert [TAGS[int(index)] for index in re.findall(r"⟦(\d)⟧", result)] == [part for part in parts if part in TAGS]


@pytest.mark.parametrize(
    "model", [str, str.lower, lambda text: f"{text} {text}", lambda text: "nichts", lambda text: "", lambda text: "."]
)
@given(parts=LINES)
def test_each_literal_comes_through_once_whatever_the_model_does(make, model, parts):
    assert_kept(parts, make(model).translate([" ".join(parts)])[0])


@pytest.fixture(scope="module", params=["shipped", "shipped_secoco"])
def trained(request):
    return Translator.from_pretrained(request.getfixturevalue(request.param))


@given(parts=LINES)
def test_the_shipped_models_keep_them_in_translate_and_correct(trained, parts):
    for function in (trained.translate, trained.correct):
        assert_kept(parts, function([" ".join(parts)])[0])


@pytest.mark.parametrize(
    "line",
    [
        "See https://example.org/a. Then mail <i>ann@example.org</i>, or {name} (www.example.org).",
        "<p>One dog.</p>  <ul><li>cats &amp; dogs</li><li>a <b>big</b> bird</li></ul>",
        "<b>A dog runs.</b> <i>It rains.</i>",
        "A dog runs <b>home</b> (https://example.org/x).",
        "访问 https://example.org/a,然后看www.example.com了解%d个文件",
        "Press <Enter> for the {n}th H<sub>2</sub>O at <ann@example.org> &notit",
        '<a href="/">Home</a> <a href="/b">About</a>',
        "请看https://example.org/a。你好{name}。",
    ],
)
def test_a_model_that_copies_gives_the_line_back_and_sees_no_literal(make, line):
    translator = make(str)
    assert translator.translate([line]) == [line]
    assert not re.search(r"[<{@;]|example", "".join(translator.runtime.seen))


def test_tags_and_placeholders_follow_their_words(make):
    german = {"X has seen a red dog today.": "Heute hat X einen roten Hund gesehen.", "red dog": "Roter Hund."}
    result = make(german.get).translate(["{who} has seen a <b>red dog</b> today."])
    assert result == ["Heute hat {who} einen <b>roten Hund</b> gesehen."]


def test_only_a_number_that_the_model_loses_gets_a_stand_in(make):
    translator = make(lambda text: text.replace("1100", "10").replace("2,500", "2.500"))
    assert translator.translate(["So 1100 cats met 2,500 dogs."]) == ["So 1100 cats met 2.500 dogs."]
    assert translator.runtime.seen == ["So 1100 cats met 2,500 dogs.", "So X cats met 2,500 dogs."]


@pytest.mark.parametrize(
    ("source", "translation", "lost"),
    [
        ("in the 1990s at 11:30 or 7 pm", "in den 90ern um 23:30 oder 19 Uhr", set()),
        ("12 dogs and 7 cats", "2 Hunde und Katzen", {"12", "7"}),
        ("3.5 at 11:45, 25 am Bahnhof", "35 um 1145, 52", {"3.5", "11:45", "25"}),
        ("3月5日", "March 5", set()),
        ("1,000,000.5 and 20 300", "1 000 000,5 und 20 300", set()),
        ("47 and 3.5", "147 und 3", {"47", "3.5"}),
        ("有1100人", "110 people", {"1100"}),
    ],
)
def test_numbers_may_be_written_as_the_target_language_does(source, translation, lost):
    assert lost_numbers(source, translation) == lost


@pytest.mark.parametrize(
    ("source", "model", "expected"),
    [
        ("<span>{count}</span>items", str, "<span>{count}</span> items"),
        ("<a>Home</a><a>About</a>", str, "<a>Home</a> <a>About</a>"),
        ("I saw {a} there", lambda _: "Ich sah Y da", "Ich sah {a} da"),
        ("I saw {a} there", lambda _: "Ich sah X Y da", "Ich sah {a} da"),
        ("&#88; marks {a}", str, "X marks {a}"),
        (
            "See https://a.org/500 for 500 dogs",
            lambda text: text.replace("500", "50"),
            "See https://a.org/500 for 500 dogs",
        ),
        ("The 21st dog", lambda text: text.replace("21", "2"), "The 21st dog"),
    ],
)
def test_no_stand_in_is_left_behind(make, source, model, expected):
    assert make(model).translate([source]) == [expected]
