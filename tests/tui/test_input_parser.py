import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual import events

from thoughtdag.tui.terminal import driver
from thoughtdag.tui.terminal.driver import InputParser

LOG = "log:\n\x1b[31merror\x1b[0m: Disk full\x1b\nxxx \x1b[20 \x1b[200~"


def read(parser, *chunks):
    found = [event for chunk in chunks if chunk for event in parser.feed(chunk)]
    return [(event.text,) if isinstance(event, events.Paste) else event.key for event in found]


@given(st.lists(st.integers(0, 80), max_size=4))
def test_a_paste_with_escape_codes_is_one_paste_however_it_arrives(cuts):
    data = f"a\x1b[200~{LOG}\x1b[201~\x1b[Ab"
    edges = [0, *sorted(cuts), len(data)]
    chunks = [data[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    assert read(InputParser(), *chunks) == ["a", (LOG,), "up", "b"]


@pytest.mark.parametrize("chunks", [["\x1bkk"], ["\x1b", "k", "k"]])
def test_escape_before_a_key_is_two_keys(chunks):
    assert read(InputParser(), *chunks) == ["escape", "k", "k"]


def test_escape_alone_arrives_after_a_pause(monkeypatch):
    parser = InputParser()
    assert read(parser, "\x1b\x1b") == ["escape"]
    monkeypatch.setattr(driver, "SEQUENCE_SECONDS", -1)
    assert [event.key for event in parser.tick()] == ["escape"]
