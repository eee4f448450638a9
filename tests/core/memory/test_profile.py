import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from thoughtdag.core.base.errors import Problem
from thoughtdag.core.memory.profile import profile

KEY = "sk-ant-api03-" + "a1B2c3D4" * 6


def put(paths, data, name="preferences"):
    path = profile.path_of(paths, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def test_the_block_holds_both_documents(paths):
    assert profile.memory_block(paths) == ""
    profile.add(paths, "preferences", ["I prefer tabs."])
    profile.add(paths, "identity", ["I am a nurse."])
    assert (
        profile.memory_block(paths) == "[Memory]\nPreferences:\n- I prefer tabs.\nIdentity:\n- I am a nurse."
    )
    assert stat.S_IMODE(profile.path_of(paths, "identity").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Use tabs, not spaces", "Use spaces, not tabs"),
        ("I prefer Python to Go.", "I prefer Go to Python."),
        ("I prefer pytest with plain asserts.", "I prefer pytest."),
        ("I prefer tabs in Go.", "I prefer spaces in Python."),
        ("我住在北京。", "我住在上海。"),
    ],
)
def test_no_line_is_dropped_and_the_newest_is_last(paths, old, new):
    profile.add(paths, "preferences", [old, "Cite sources."])
    profile.add(paths, "preferences", [new])
    assert profile.memory_block(paths).endswith(
        f"- {old}\n- Cite sources.\n- {new}\nWhere two lines disagree, the later one holds."
    )
    profile.add(paths, "preferences", [old])
    assert profile.read(paths, "preferences") == ["Cite sources.", new, old]
    profile.undo(paths)
    profile.undo(paths)
    assert sorted(profile.read(paths, "preferences")) == sorted([old, "Cite sources."])


def test_the_same_fact_ten_times_is_one(paths):
    texts = ["I prefer metric units.", "i prefer METRIC units"] * 5
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda text: profile.add(paths, "preferences", [text]), texts))
    assert len(profile.read(paths, "preferences")) == len(profile.changelog(paths)) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_was_written_by_hand(paths, encoding):
    path = put(
        paths, "# Mine\r\n\r\n* Café, tabs\r\n<!-- a\r\nnote -->\r\nNo bullet\r\n\r\n".encode(encoding)
    )
    assert profile.read(paths, "preferences") == ["Café, tabs", "No bullet"]
    profile.add(paths, "preferences", ["Be brief"])
    path.write_text(path.read_text() + "- Typed later\n")
    profile.undo(paths)
    assert path.read_text() == "# Mine\n\n* Café, tabs\n<!-- a\nnote -->\nNo bullet\n- Typed later\n"


@pytest.mark.parametrize("data", [b"- caf\xc3\xa9 \xff", b"- ab\0\0\0", b"<!-- thoughtdag profile 2 -->"])
def test_a_damaged_file_is_reported_and_kept(paths, data):
    path = put(paths, data)
    with pytest.raises(Problem, match=r"preferences\.md"):
        profile.add(paths, "preferences", ["Be brief"])
    assert path.read_bytes() == data


def test_secrets_are_neither_stored_nor_sent(paths):
    with pytest.raises(Problem, match="secret"):
        profile.add(paths, "preferences", [f"Always use {KEY}"])
    put(paths, f"- Use {KEY}".encode())
    assert profile.memory_block(paths).endswith("Use [masked]")


def test_an_edit_keeps_what_was_learned_meanwhile(paths):
    profile.add(paths, "preferences", ["Be brief", "Cite sources"])
    before = profile.read(paths, "preferences")
    profile.add(paths, "preferences", ["Use metric units"])
    profile.change(paths, "preferences", before, ["Be blunt", "Cite sources"])
    assert profile.read(paths, "preferences") == ["Be blunt", "Cite sources", "Use metric units"]


@pytest.mark.parametrize("unwritable", ["profile-changes.json", "preferences.md"])
def test_a_change_and_its_undo_entry_are_saved_together_or_not_at_all(paths, monkeypatch, unwritable):
    first = profile.add(paths, "preferences", ["I prefer tabs."])
    write_text = profile.write_text

    def failing(path, text):
        if path.name == unwritable:
            raise Problem("The disk is full.")
        write_text(path, text)

    monkeypatch.setattr(profile, "write_text", failing)
    with pytest.raises(Problem, match="full"):
        profile.change(paths, "preferences", ["I prefer tabs."], ["I prefer spaces."])
    assert profile.read(paths, "preferences") == ["I prefer tabs."]
    assert profile.changelog(paths) == [first]
