import io
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from data_prep.errors import InputError
from data_prep.formats.lines import COMPRESSION_SUFFIXES, MAX_LINE_LENGTH, read_lines, stream_lines, waiting_lines


class Trickle:
    """A stream that gives a few bytes at a time, as a pipe may."""

    def __init__(self, data, step):
        self.stream, self.step = io.BytesIO(data), step

    def read(self, _):
        return self.stream.read(self.step)


LINE = st.text(st.sampled_from("a ä\t€🦆\u2028\u0a0a\1"), max_size=8)


@given(
    st.lists(LINE, max_size=6),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(
        [("utf-8", "utf-8"), ("utf-8-sig", "utf-8"), ("utf-16", "utf-16"), ("utf-16", "utf-8"), ("utf-32", "cp1252")]
    ),
    st.booleans(),
    st.integers(1, 9),
)
def test_line_ends_marks_and_block_borders_change_nothing(lines, end, encodings, unended, step):
    text = "".join(line + end for line in lines)
    if unended and lines and lines[-1]:
        text = text.removesuffix(end)
    assert list(stream_lines(Trickle(text.encode(encodings[0]), step), encoding=encodings[1])) == lines


@pytest.mark.parametrize("inner", ["\r", "\u2028", "\u2029", "\x85", "\f", "\v", "\x1c"])
def test_only_lf_ends_a_line(inner):
    assert list(stream_lines(io.BytesIO(f"a{inner}b\nc\n".encode()))) == [f"a{inner}b", "c"]


@pytest.mark.parametrize("step", [1, 2, 5, 100])
@pytest.mark.parametrize("data", ["ä\nö\n".encode() + b"\xfc ber\nx\n", "ä\nö\nü".encode()[:-1]])
def test_other_encodings_are_reported_by_line(data, step):
    with pytest.raises(InputError, match=r"corpus, line 3: .*--encoding"):
        list(stream_lines(Trickle(data, step), "corpus"))


@pytest.mark.parametrize("suffix", COMPRESSION_SUFFIXES)
def test_compressed_files_read_whole_or_not_at_all(tmp_path, suffix):
    path, lines = tmp_path / f"text{suffix}", [f"Zeile {number}" for number in range(2000)]
    with xopen(path, "w", threads=0) as stream:
        stream.write("\n".join(lines))
    assert list(read_lines(path)) == lines
    data = path.read_bytes()
    for damaged in (data[: len(data) // 2], data[:12] + bytes(range(200))):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=f"text{suffix} is damaged or cut short"):
            list(read_lines(path))


def test_an_endless_line_is_refused_at_the_limit():
    stream = io.BytesIO(b"first\n" + b"x" * 3 * MAX_LINE_LENGTH)
    with pytest.raises(InputError, match="line 2: longer than"):
        list(stream_lines(stream))
    assert stream.tell() < 1.2 * MAX_LINE_LENGTH


@pytest.mark.parametrize("step", [1, 100])
def test_cr_ends_lines_only_where_there_is_no_lf(step):
    assert list(stream_lines(Trickle(b"a\r\rb\rc\r", step))) == ["a", "", "b", "c"]
    assert list(stream_lines(Trickle(b"a\rb\rc\nd", step))) == ["a\rb\rc", "d"]


def test_a_file_of_cr_lines_may_be_longer_than_one_line_may():
    count = 2 * MAX_LINE_LENGTH // 100
    assert list(stream_lines(io.BytesIO((b"x" * 99 + b"\r") * count))) == ["x" * 99] * count


def test_utf16_without_a_mark_is_not_taken_for_utf8():
    with pytest.raises(InputError, match=r"line 1: .*utf-16-le"):
        list(stream_lines(io.BytesIO("Guten Morgen\nGute Nacht\n".encode("utf-16-le"))))


def test_lines_on_a_pipe_come_as_soon_as_they_are_whole():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as stream:
        groups = waiting_lines(stream, 2)
        with os.fdopen(writing, "wb", buffering=0) as pipe:
            pipe.write(b"\n")
            assert next(groups) == [""]
            pipe.write(b"one\ntwo\nthree\nfo")
            assert [next(groups), next(groups)] == [["one", "two"], ["three"]]
            pipe.write(b"ur")
        assert list(groups) == [["four"]]
