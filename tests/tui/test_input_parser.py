import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual import events

from thoughtdag.core.base.errors import Problem
from thoughtdag.tui.commands.catalogue import GROUPS
from thoughtdag.tui.keys.inputs import Burst, pasted_part
from thoughtdag.tui.keys.keymap import Keymap
from thoughtdag.tui.terminal.parser import InputParser

LOG = "log:\n\x1b[31merror\x1b[0m: Disk full\x1b\nxxx \x1b[20 \x1b[200~"


def parsed(*chunks):
    """A number among the chunks is a silence of so many seconds."""
    parser = InputParser()
    return [
        event
        for chunk in (*chunks, math.inf)
        for event in (parser.feed(chunk) if isinstance(chunk, str) else parser.silence(chunk))
    ]


def read(*chunks):
    """Keys come as their names, a burst in a list, a paste in a tuple and a report as its class."""
    found, burst = [], ""
    for event in parsed(*chunks):
        if isinstance(event, Burst):
            burst += event.text
            if event.last:
                found.append([burst])
                burst = ""
        elif isinstance(event, events.Key | events.Paste):
            assert not burst
            found.append(event.key if isinstance(event, events.Key) else (event.text,))
        else:
            found.append(type(event))
    assert not burst
    return found


def cut(data, cuts):
    edges = [0, *sorted(cuts), len(data)]
    return [data[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007


CUTS = st.lists(st.integers(0, 80), max_size=4)


@given(CUTS)
def test_a_paste_with_escape_codes_is_one_paste_however_it_arrives(cuts):
    assert read(*cut(f"a\x1b[200~{LOG}\x1b[201~\x1b[Ab", cuts)) == [["a"], (LOG,), "up", ["b"]]


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        *((each, "ctrl+j") for each in ("\x1b\r", "\x1b\n", "\x1bOM", "\x1b[13;2u", "\x1b[13;3u")),
        *((each, "ctrl+j") for each in ("\x1b[13;5u", "\x1b[27;2;13~", "\x1b[27;5;106~", "\x1b[106;69u")),
        *((each, "ctrl+j") for each in ("\x1b[1086;5u", "\x1b[1086::106;5u", "\x1b[958::106;5u")),
        *((each, "alt+b") for each in ("\x1bb", "\x1bи", "\x1b[98;3u", "\x1b[27;3;98~")),
        *((each, "alt+left") for each in ("\x1b[1;3D", "\x1b\x1b[D")),
        *((each, "alt+backspace") for each in ("\x1b\x7f", "\x1b\x08", "\x1b[127;3u")),
        *((each, "backspace") for each in ("\x7f", "\x1b[104;5u", "\x1b[127;2u")),
        *((each, "escape") for each in ("\x1b", "\x1b[27u", "\x1b[91;5u")),
        *((each, ["A"]) for each in ("\x1b[97;2u", "\x1b[97:65;2u", "\x1b[27;2;65~", "\x1b[97;2;65u")),
        ("\x1b[13u", "enter"),
        ("\x1b[9;2u", "shift+tab"),
        ("\x1bOQ", "f2"),
        ("\x1b[[B", "f2"),
        ("\x1b[3$", "shift+delete"),
        ("\x1b[1;6C", "ctrl+shift+right"),
        ("\x1b[", "alt+["),
        ("\x1b[57413u", ["+"]),
        ("\x1b[<64;3;4M", events.MouseScrollUp),
    ],
)
def test_each_form_of_a_key(sent, meant):
    assert read(sent) == read(*sent) == [meant]


@given(st.text(st.characters(min_codepoint=0xA0, codec="utf-8"), min_size=1, max_size=300), CUTS)
def test_an_input_method_commits_any_text(text, cuts):
    assert read(*cut(f"\x1b[32;;{':'.join(str(ord(each)) for each in text)}u", cuts)) == [[text]]


PARAMETERS = st.lists(
    st.sampled_from([*"0123:;;<?", "13", "27", "48", "55296", "1114112", "9" * 5000]), max_size=12
).map("".join)
MEANINGLESS = st.sampled_from(
    [
        *("\x1b[31m", "\x1b[I", "\x1b[O", "\x1b[?62;4c", "\x1b[12;40R", "\x1b[201~", "\x1b[M !!", "\x85"),
        *("\x1b[97;1:3u", "\x1b[57441;2u", "\x1b[<0;-3;4M", "\x1b[55296u", "\x1b[0;;27:155u"),
        *("\x1b]11;rgb:00/00/00\x07", "\x1b]52;c;QQ==\x1b\\", "\x1bP>|tmux 3.4\x1b\\", "\x1b_Gi=1;OK\x1b\\"),
    ]
)


@given(st.lists(MEANINGLESS, max_size=5), CUTS)
def test_what_means_nothing_leaves_nothing(sequences, cuts):
    assert read(*cut(f"a{''.join(sequences)}b", cuts)) == [["ab"]]


@given(PARAMETERS, st.sampled_from("u~ADRtmZ"), CUTS)
def test_no_sequence_is_typed_out(parameters, final, cuts):
    sent = f"\x1b[{parameters}{final}"
    found = read(*cut(sent, cuts))
    assert found == read(sent)
    assert len(found) <= 1
    if final not in "u~":
        assert not any(isinstance(each, list) for each in found)


@given(
    st.lists(
        st.sampled_from([*"\x1b[O]P_Mu~t\r\x07\\", "\x1b[", "\x1b[200~", "\x1b[48;9;9;0;0t", "\x1b[<0;2;2M"])
        | st.sampled_from([0.1, 3.0])
        | PARAMETERS
        | st.text(max_size=3)
    )
)
def test_nothing_ends_the_parser_or_types_a_control_character(chunks):
    for each in read(*chunks):
        if isinstance(each, list):
            assert all(c in "\t\r\n" or " " <= c < "\x7f" or c >= "\xa0" for c in each[0])


def test_only_a_silence_or_another_key_ends_a_burst():
    assert read("one\r", 0.02, "two\r", 0.1, "three", 0.3, "\r") == [["one\rtwo\rthree"], ["\r"]]
    assert read("one\r", 0.1, "two\r\x10") == [["one\r"], ["two\r"], "ctrl+p"]


def test_escape_is_alone_after_a_silence_but_a_sequence_waits_longer():
    assert read("\x1b", 0.1, "k") == ["escape", ["k"]]
    assert read("\x1b\x1b") == ["escape", "escape"]
    assert read("\x1b[1;", 0.3, "5D") == ["ctrl+left"]
    assert read("\x1b[1;", 1, "k") == [["k"]]


def test_a_paste_outlasts_a_stall_and_the_keyboard_outlasts_a_lost_marker():
    assert read("\x1b[200~one", 5, " two\r\x1b[20", 5, "1~") == [("one",), (" two\r",), ("",)]
    assert read("\x1b[200~one", 5, "\x11") == [("one",), "ctrl+q"]


@pytest.mark.parametrize(
    ("burst", "pasted"),
    [
        ("one @two\r", ""),
        ("one\r\r", ""),
        ("one\rtwo\r", "one\rtwo\r"),
        ("one\r\ntwo\r\n", "one\r\ntwo\r\n"),
        ("one\ntwo\r", "one\ntwo"),
        ("x" * 1001 + "\r", "x" * 1001),
    ],
)
def test_the_part_of_a_burst_that_is_a_paste(burst, pasted):
    assert pasted_part(burst) == pasted


def test_alt_can_be_bound_but_not_with_enter():
    assert Keymap(GROUPS, {"preview_draft": "Alt-P"})["preview_draft"].keys == ("alt+p",)
    with pytest.raises(Problem, match="cannot be bound"):
        Keymap(GROUPS, {"send": "alt+enter"})
