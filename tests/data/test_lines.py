import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_nat.data.lines import MAX_LINE_BYTES, read_blocks
from hf_nat.errors import InputError


class Dribble(io.BytesIO):
    """A pipe that delivers three bytes at a time."""

    def read1(self, size):
        return super().read1(3)


def lines(stream):
    return [line for block in read_blocks(stream, "in.txt") for line in block]


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n\r\0\ufeff"))),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.booleans(),
)
def test_every_way_of_saving_gives_the_same_lines(texts, ending, encoding, final_newline):
    texts = [*texts, "last"]
    data = (ending.join(texts) + ending * final_newline).encode(encoding)
    assert lines(io.BytesIO(data)) == lines(Dribble(data)) == texts


def test_only_a_line_feed_ends_a_line():
    assert lines(io.BytesIO("a\rb\u2028c\x85d\te\n\n".encode())) == ["a\rb\u2028c\x85d\te", ""]
    assert lines(io.BytesIO(b"")) == []


@pytest.mark.parametrize(
    ("bad", "cause"),
    [("Größe".encode("cp1252"), "0xF6 is not UTF-8"), ("ab".encode("utf-16"), "UTF-16"), (b"a" * 2**23, "limit")],
    ids=["cp1252", "utf-16", "long"],
)
def test_a_bad_line_is_named_after_the_good_ones_are_delivered(bad, cause):
    delivered = []
    with pytest.raises(InputError, match=f"in.txt, line 3: .*{cause}"):
        for block in read_blocks(io.BytesIO(b"one\ntwo\n" + bad + b"\nfour\n"), "in.txt"):
            delivered += block
    assert delivered == ["one", "two"]


def test_a_file_with_only_carriage_returns_is_not_taken_for_one_line():
    with pytest.raises(InputError, match="in.txt, line 1: has CRs but no line feed"):
        lines(io.BytesIO(b"one\rtwo\r"))


def test_a_line_at_the_limit_is_read():
    assert lines(io.BytesIO(b"a" * MAX_LINE_BYTES)) == ["a" * MAX_LINE_BYTES]
