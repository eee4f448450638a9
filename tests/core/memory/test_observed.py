"""A project's page with no model, and the flag on a sentence whose files have moved on."""

from pathlib import Path

import pytest

from tests.core.memory.depot import Depot
from tests.importers.agents.indexed import put, record, refreshed
from thoughtdag.core.graph.canvas import Change
from thoughtdag.core.graph.model import Node, Source, Version
from thoughtdag.core.memory.dossiers import review
from thoughtdag.core.memory.dossiers.dossiers import DECISIONS, OPEN, STATE, WHAT
from thoughtdag.core.memory.topics import topics
from thoughtdag.core.store.records import NewCanvas

STOP = "[Request interrupted by user for tool use]"


def edit(name):
    return "Edit", {"file_path": str(Path.cwd() / name), "old_string": "a", "new_string": "b"}, "ok", False


def shell(command, output, failed=False):
    return "Bash", {"command": command}, output, failed


def session(id, day, *steps):
    """A text is the user's, a list of one text is the agent's, and anything else is a call."""
    rows = []
    for number, step in enumerate(steps):
        if isinstance(step, str):
            rows.append(("user", step))
        elif isinstance(step, list):
            rows.append(("assistant", [{"type": "text", "text": step[0]}]))
        else:
            name, given, output, failed = step
            call = f"{id}-call-{number}"
            result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
            rows.append(("assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}]))
            rows.append(("user", [result]))
    data = b"".join(
        record(id, kind, f"{id}-{n}", f"{id}-{n - 1}" if n else None, content, Path.cwd())
        for n, (kind, content) in enumerate(rows)
    )
    put(Path.home() / f".claude/projects/-p/{id}.jsonl", data.replace(b"2026-01-02", b"2026-01-%02d" % day))
    with refreshed():
        pass


@pytest.fixture
def project(depot: Depot):
    for name in ("themes.py", "colours.py"):
        put(Path.cwd() / name, "")
    session(
        "work",
        5,
        *("Add themes to the editor", edit("themes.py"), STOP),
        *("use rgb values, no indices", edit("themes.py"), edit("colours.py"), STOP),
        *("read the whole file this time", ["We decided to offer a purple theme."]),
        "Ship the themes",
        shell("git commit -m 'Add themes'", "[main 1a2b3c4] Add themes\n 2 files changed"),
        shell("pytest", "Exit code 1\nFAILED test_dark - KeyError: 'accent'", True),
        ["Shipped."],
    )
    (depot.topic,) = (each for each in topics.all_topics(depot.paths) if each.whole)
    return depot


def lines(project, section):
    return [each.text for each in project.page().sections[section]]


def mark(project, turn, words):
    content = Change("")
    version = Version("Q", "A", highlights=(words,))
    content.put(Node("n", (version,), order=0, source=Source("claude-code", "work", turn)))
    project.store.add([NewCanvas("mirror", content)])


def test_the_page_is_made_of_observations_and_stores_nothing(project):
    assert lines(project, WHAT) == [
        "It began with: “What is the depot tracker?”",
        "Changed in 2 turns: themes.py",
        "Changed in 1 turn: colours.py",
    ]
    assert lines(project, DECISIONS) == ["You stepped in: “use rgb values, no indices”"]
    assert lines(project, STATE) == ["Committed 1a2b3c4 Add themes"]
    (failure,) = lines(project, OPEN)
    assert "$ pytest" in failure and "KeyError" in failure
    assert all(each.sources for section in project.page().sections.values() for each in section)
    assert not project.file.parent.exists()


def test_a_failure_leaves_the_page_once_it_passes(project):
    session("later", 6, "Mend the dark theme", shell("pytest", "3 passed"), ["Mended."])
    assert lines(project, OPEN) == []


def test_a_removed_line_stays_away_and_takes_no_other_with_it(project):
    themes = project.page().sections[WHAT][1]
    entry = review.edit_sentence(project.paths, project.topic, WHAT, themes, "")
    session("later", 6, "Darken the theme", edit("themes.py"), ["Done."])
    assert lines(project, WHAT)[1:] == ["Changed in 1 turn: colours.py"]
    assert not project.file.parent.exists()
    review.undo(project.paths, project.topic, entry.id)
    assert "Changed in 3 turns: themes.py" in lines(project, WHAT)


def test_a_model_reads_the_users_words_the_edits_the_commits_and_the_failures(project):
    sent = []
    project.by_model(reply=lambda messages: sent.append(messages[-1]["content"]) or "NONE")
    for words in ("User: use rgb values", "Changed themes.py", "Committed 1a2b3c4", "KeyError"):
        assert words in sent[0]


def test_a_mark_on_a_mirror_shows_and_makes_its_turn_news(project):
    project.by_model(reply="NONE")
    mark(project, 3, "offer a purple theme")
    assert "You marked: “offer a purple theme”" in lines(project, DECISIONS)
    assert project.by_model("update", "DECIDED: There is a purple theme. [T1]").read == 1
    assert project.texts(DECISIONS) == ["There is a purple theme."]
    assert project.by_model("update").read == 0


def test_a_sentence_is_flagged_when_another_session_changes_its_file_or_it_is_gone(project):
    def flagged():
        return {each.text: reason for each, reason in project.page().outdated.items()}

    named, unnamed = "colours.py has rgb values.", "The editor has themes."
    project.by_model(reply=f"STATE: {named} [T6]\nWHAT: {unnamed} [T5]")
    assert (len(project.texts()), flagged()) == (2, {})
    session("later", 6, "Darken the theme", edit("themes.py"), ["Done."])
    assert flagged() == {unnamed: "themes.py was changed on 2026-01-06"}
    (Path.cwd() / "colours.py").unlink()
    assert flagged()[named] == "colours.py is gone"
