import sqlite3
from contextlib import closing

import msgspec
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.cli.conftest import cli  # noqa: F401
from tests.core.history.recording import touch
from tests.importers.agents.indexed import log
from thoughtdag.core.base.schemas import Writing
from thoughtdag.core.brief.sessions import Verdicts, of_project, sourced_turns
from thoughtdag.core.history import index as formats
from thoughtdag.core.history import upkeep
from thoughtdag.core.history.observations import observe
from thoughtdag.core.history.records import Commit, Remark, Session, ToolCall, Touch, Turn
from thoughtdag.core.history.segments import segments_of, stored_turns
from thoughtdag.core.history.sessions import resolve_session
from thoughtdag.core.history.writer import Writer

# ruff: noqa: F811
TEXTS = st.text('ab \n"é😀', max_size=6)
SMALL = st.integers(0, 3)
TOUCHES = st.builds(Touch, st.sampled_from(["read", "edit"]), st.just("/p/a.py"), added=SMALL, removed=SMALL)
CALLS = st.builds(
    ToolCall,
    name=TEXTS,
    command=TEXTS,
    ok=st.sampled_from([True, False, None]),
    touches=st.lists(TOUCHES, max_size=2),
    after=SMALL,
    error=TEXTS,
    rejected=st.booleans(),
    words=TEXTS,
    commits=st.lists(st.builds(Commit, TEXTS, TEXTS), max_size=2),
    subthread=TEXTS,
)
TURNS = st.builds(
    Turn,
    key=st.just(""),
    question=TEXTS,
    said=st.lists(TEXTS, max_size=3),
    calls=st.lists(CALLS, max_size=3),
    remarks=st.lists(st.builds(Remark, TEXTS, SMALL, SMALL), max_size=2),
    accounts=st.lists(SMALL, max_size=2),
    marks=st.lists(TEXTS, max_size=2),
)


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(TURNS)
def test_a_turn_comes_back_as_it_went_in(history, turn):
    with Writing(history.index):
        history.index.execute("DELETE FROM sessions")
        Writer(history.index).store("/log", Session("pi", "s", cwd="/p"), 0, [turn])
    (segment,) = segments_of(history.index, "pi", "s")
    assert stored_turns(history.index, segment)[0] == [turn]
    (found,) = sourced_turns(history.index, resolve_session(history.index, "s"), Verdicts((), {}))
    assert observe(found.turn) == observe(turn)


def test_a_project_gives_its_newest_sessions_without_copies(history):
    history.add("/p/shop", "first", id="old", key="same")
    history.add("/p/shop", "first", id="fork", key="same")
    history.add("/p/shop", "second", id="fork")
    history.add("/p/shop", "go", touch("edit", "/p/shop/a"), id="sub", session={"kind": "subthread"})
    history.add("/p/other", "elsewhere", id="other")

    brief = of_project(history.index, "/p/shop", Verdicts((), {}))
    assert [[line.text for line in part.lines if line.kind == "said"] for part in brief.parts] == [
        ["first"],
        ["second"],
    ]


def test_forgetting_and_purging_leave_no_step_behind(history, tmp_path):
    for id in "ab":
        call = ToolCall("Bash", f"run-{id}", False, error=f"broke-{id}", words=f"stop-{id}")
        history.add(f"/gone/{id}x-worktrees/t", "go", call, id=id, remarks=[Remark(f"wait-{id}", 0, 0)])

    def left(id):
        held = b"".join(path.read_bytes() for path in (tmp_path / "data").glob("history*"))
        return [
            word
            for word in ("run-{}", "broke-{}", "stop-{}", "wait-{}", "{}x-worktrees")
            if word.format(id).encode() in held
        ]

    upkeep.forget(history.index, resolve_session(history.index, "a").row)
    assert not left("a") and len(left("b")) == 5
    upkeep.purge(history.index, only_cache=False)
    assert not left("b")


def as_format_1(path):
    """Leaves in the index only what the first format held."""
    old = path.with_name("old")
    with closing(sqlite3.connect(old)) as index:
        index.executescript(formats.STEPS[0])
        index.execute("ATTACH ? AS new", (str(path),))
        for (table,) in index.execute("SELECT name FROM main.sqlite_master WHERE type = 'table'").fetchall():
            columns = ", ".join(each[1] for each in index.execute(f"PRAGMA main.table_info({table})"))
            index.execute(f"INSERT INTO main.{table} SELECT {columns} FROM new.{table}")
        index.commit()
        index.executescript(f"PRAGMA application_id = {formats.APPLICATION_ID}; PRAGMA user_version = 1")
    old.replace(path)


def test_an_upgrade_reads_logs_again_and_keeps_turns_that_have_none(cli, paths):
    log("here", "one", "two")
    gone, cut = log("gone", "/init", "port the parser"), log("cut", "three", "four")
    cli.ok("index")
    gone.unlink()
    cli.ok("index")
    as_format_1(path := paths.data / formats.FILE)
    cut.write_bytes(b"".join(cut.read_bytes().splitlines(keepends=True)[:1]))
    with closing(sqlite3.connect(path)) as index, index:
        calls = msgspec.json.encode(
            [["Bash", "make   Lint", False], ["Bash", "git commit -m Port", True]]
        ).decode()
        index.execute("UPDATE texts SET calls = ? WHERE question = 'port the parser'", (calls,))
        index.execute("DELETE FROM touches")
        index.execute("UPDATE sessions SET title = '/init' WHERE id = 'gone'")
        index.execute("UPDATE turns SET key = 7 WHERE row = (SELECT turn FROM texts WHERE question = 'two')")
        index.execute("UPDATE texts SET question = 'misread' WHERE question = 'two'")
    sessions = {each["id"]: each for each in cli.json("sessions")["sessions"]}
    assert [sessions[id]["turns"] for id in ("here", "gone", "cut")] == [2, 2, 2]
    assert cli.json("recall", "here", 2)["question"] == "two"
    assert sessions["gone"]["title"] == "port the parser"
    assert cli.json("find", "make lint", "--in", "t")["total"] == 1
    with closing(formats.open_index(str(paths.data))) as index:
        found = sourced_turns(index, resolve_session(index, "gone"), Verdicts((), {}))
    assert [each.kind for each in observe(found[1].turn)] == [
        "said",
        "failed",
        "commit",
        "claimed",
    ]
