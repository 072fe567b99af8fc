"""What `Translator` does with text, seen through a runtime that copies its input."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_nat import Translator
from hf_nat.data.vocabulary import vocabulary_of
from hf_nat.errors import InputError
from hf_nat.translation.batches import in_batches
from hf_nat.translation.splitting import Splitter

LIMIT = 24


class Echo:
    def __init__(self, tokenizer, reply):
        self.tokenizer, self.reply, self.sources, self.shapes = tokenizer, reply, [], []

    def run(self, rows):
        return in_batches(rows, self.tokenizer.pad_token_id, 64, self.run_batches)

    def run_batches(self, batches):
        for batch in batches:
            self.shapes.append(batch.shape)
            self.sources += self.tokenizer.batch_decode(batch, skip_special_tokens=True)
            yield batch.tolist() if self.reply is None else [self.reply] * len(batch)


@pytest.fixture(scope="module")
def make(tokenizer):
    def make(reply=None, limit=LIMIT):
        config = {"pad_token_id": tokenizer.pad_token_id, "max_position_embeddings": 256, "max_source_length": limit}
        return Translator(Echo(tokenizer, reply), Splitter(vocabulary_of(tokenizer), config))

    return make


def test_lines_keep_their_order_and_are_batched_by_length(make):
    lines = [" ".join(["cats"] * (1 + index * 7 % 20)) for index in range(20)]
    translator = make()
    assert translator.translate(lines) == lines
    widths = [width for _, width in translator.runtime.shapes]
    assert widths == sorted(widths, reverse=True) and 1 < len(widths) < 10


def test_blank_and_wordless_lines_never_reach_the_model(make):
    lines, translator = ["", "  \t", "12.5 %", " --- ", "😀 !!", "___"], make()
    assert translator.translate(lines) == lines and translator.translate([]) == []
    assert not translator.runtime.sources


def test_a_paragraph_goes_in_by_sentence(make):
    translator = make(limit=100)
    assert translator.translate(["Dr. Fox sings.  Do cats wait?\tYes."]) == ["Dr. Fox sings. Do cats wait? Yes."]
    assert sorted(translator.runtime.sources) == ["Do cats wait?", "Dr. Fox sings.", "Yes."]


def test_a_long_sentence_is_cut_at_its_comma(make):
    first, second, translator = "old cats " * 5 + "sing,", "tall dogs " * 8 + "wait", make()
    assert translator.translate([f"{first} {second}"]) == [f"{first} {second}"]
    assert sorted(translator.runtime.sources) == [first, second]


@given(text=st.text('ab ,.!?"(1é你。😀\t\r\u2028', max_size=300), limit=st.integers(1, 40))
def test_no_character_is_lost_and_no_piece_is_too_long(make, text, limit):
    translator = make(limit=limit)
    (result,) = translator.translate([text])
    assert "".join(result.split()) == "".join(text.split())
    assert all(width <= max(limit, 8) for _, width in translator.runtime.shapes)


def test_chinese_pieces_are_joined_without_spaces(make):
    text = "你好，" * 20 + "再见。你好。"
    assert make().translate([text]) == [text]


def test_special_tokens_are_text(make):
    assert make(limit=100).translate(["a </s> b <pad> <mask>"]) == ["a </s> b <pad> <mask>"]


def test_broken_bytes_and_line_breaks_from_the_model_are_removed(make, tokenizer):
    tokens = [" old", "<0x0A>", " cats", "<0xE2>", "<0x80>", "<0xA8>", " sing", "<0xC3>", " near", "<0x00>", "<0x0D>"]
    assert make(tokenizer.convert_tokens_to_ids(tokens)).translate(["dogs"]) == ["old cats sing near"]


def test_a_sentence_for_which_the_model_writes_nothing_is_kept(make):
    assert make([]).translate(["old dogs"]) == ["old dogs"]


def test_a_text_keeps_its_own_line_breaks(make):
    assert make().translate(["old  cats\r\n\ndogs\n"]) == ["old cats\r\n\ndogs\n"]


def test_streaming_reads_no_further_than_it_must(make):
    assert list(itertools.islice(make().stream(itertools.repeat("cats")), 3)) == ["cats"] * 3


@pytest.mark.parametrize(
    ("texts", "error", "message"),
    [
        ("cats", TypeError, "list of texts"),
        (["cats", None], TypeError, "Text 1 is NoneType"),
        (["a\ud800"], InputError, "Text 0 .* surrogate"),
        (["a" * 2**23], InputError, "Text 0 .* limit"),
    ],
)
def test_bad_input_is_named(make, texts, error, message):
    with pytest.raises(error, match=message):
        make().translate(texts)
