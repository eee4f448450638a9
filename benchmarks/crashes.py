"""`kill -9` at a random moment of a writer's work. Nothing that it confirmed may be missing afterwards.

A writer says what the home will hold after its next write, writes, and confirms. Once it is killed, the home
has to hold either what it confirmed last or what it was about to write, and every database has to be sound.
"""

import asyncio
import multiprocessing
import os
import random
import signal
import sqlite3
import time
import zlib
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from itertools import count, cycle, islice
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from tests.fake_forms import Use
from tests.fake_model import Answer, FakeModel
from tests.graphs import content
from tests.importers.agents.indexed import put, turn
from thoughtdag.core.answers import generation
from thoughtdag.core.answers.asker import Asker
from thoughtdag.core.backup import backups
from thoughtdag.core.backup import restore as backups_restore
from thoughtdag.core.base import restore_lock
from thoughtdag.core.base.paths import Paths
from thoughtdag.core.graph import edits, steps
from thoughtdag.core.graph.model import Step
from thoughtdag.core.history.index import open_index
from thoughtdag.core.history.sessions import list_sessions, turns_of
from thoughtdag.core.materials.drafts import Draft
from thoughtdag.core.memory.profile import profile
from thoughtdag.core.memory.topics import topics
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.store import receipts
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.settings import load_settings, save_setting
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace
from thoughtdag.importers.agents import intake
from thoughtdag.importers.agents.freshness import current_index
from thoughtdag.importers.canvases import read_canvas
from thoughtdag.importers.exports import Export
from thoughtdag.services import answers, history, toolsets
from thoughtdag.services.home import Services

from .figure import Figure

ANSWER = " ".join(f"word{number}" for number in range(40))
PADDING = " and so on" * 800  # several pages, so that a write can be torn
STEPS = tuple(Step(str(number), "call" if number % 2 else "text", f"step {number}") for number in range(6))
FILES = ("a.txt", "b.txt")  # the model reads one in each round
LOGS = 8  # that grow between two refreshes in the background
Writes = Iterator[tuple[object, Callable[[], object]]]  # what will be held, and the write


def _workspace(store: Store) -> Workspace:
    return Workspace(store, store.find("c"))


def _nodes(paths: Paths) -> list:
    with closing(Store(paths)) as store:
        return [node for node in _workspace(store).canvas.nodes.values() if node.id not in ("a", "b")]


def edited(paths: Paths) -> object:
    questions = {node.question for node in _nodes(paths)}
    assert questions == {f"{number}{PADDING}" for number in range(len(questions))}
    return len(questions)


def editing(paths: Paths) -> Writes:
    def add(number: int) -> None:
        with closing(Store(paths)) as store:  # closing writes too: it empties the log into the store
            _workspace(store).commit(Draft(f"{number}{PADDING}", ("a",)).as_turn)

    for number in count(edited(paths)):
        yield number + 1, partial(add, number)


def undone(paths: Paths) -> object:
    with closing(Store(paths)) as store:
        return _workspace(store).canvas.nodes["a"].question


def undoing(paths: Paths) -> Writes:
    workspace = _workspace(Store(paths))
    while True:
        old, new = workspace.canvas.nodes["a"].question, f"{time.time_ns()}{PADDING}"
        yield new, partial(workspace.commit, partial(edits.rewrite, id="a", question=new))
        yield old, workspace.undo
        yield new, workspace.redo


def answered(paths: Paths) -> object:
    versions = [node.version for node in _nodes(paths)]
    for each in versions:
        assert ANSWER.startswith(each.answer) and each.status in ("done", "interrupted")
        assert each.status != "done" or (each.answer == ANSWER and each.receipt)
    return len(versions), sum(each.status == "done" for each in versions)


def answering(paths: Paths) -> Writes:
    generation.CHECKPOINT_SECONDS = 0.002
    turns, done = answered(paths)
    asker, begun = Asker(_workspace(Store(paths)), Connections(paths)), []
    for number in count(1):
        yield (turns + number, done + number - 1), lambda: begun.append(asker.ask(Draft("Why?", ("b",))))
        yield (turns + number, done + number), lambda: asyncio.run(begun.pop().run())


def switched(paths: Paths) -> object:
    with closing(Store(paths)) as store:
        node = _workspace(store).canvas.nodes["b"]
    assert node.version.steps == STEPS
    return sorted(each.id for each in STEPS if steps.is_on(node, each))


def switching(paths: Paths) -> Writes:
    workspace, on = _workspace(Store(paths)), set(switched(paths))
    while True:
        send = len(on) < len(STEPS) / 2
        ids = set(random.sample([each.id for each in STEPS if (each.id in on) != send], 2))
        yield (
            sorted(on ^ ids),
            partial(workspace.commit, partial(edits.send_steps, id="b", ids=ids, send=send)),
        )
        if random.random() < 0.3:
            yield sorted(on), workspace.undo
        else:
            on ^= ids


class Reader(FakeModel):
    """Offered tools, it reads the files before it answers. It keeps no count, as any round may be lost."""

    def _stream(self, path, answer, request):
        done = sum(each["role"] == "tool" for each in request["messages"])
        if request.get("tools") and done < len(FILES):
            answer = Answer("Let me look.", calls=[Use("read_file", {"path": FILES[done]})])
        return super()._stream(path, answer, request)


def called(paths: Paths) -> object:
    """It counts the turns, the results of their calls, and the answers that are whole."""
    results = done = 0
    with closing(Store(paths)) as store:
        workspace, nodes = _workspace(store), _nodes(paths)
        for node in nodes:
            version = node.version
            calls = [each for each in version.steps if each.kind == "call" and each.outcome != "unfinished"]
            for name, call in zip(FILES, calls, strict=version.status == "done"):
                arguments, result = steps.details_of(workspace.canvas.blobs, node, call)
                assert name in arguments and result.endswith(name + PADDING)
            assert version.status in ("done", "interrupted")
            receipt = version.receipt and receipts.unpack(workspace.canvas.blobs, version.receipt)
            if version.status == "done":
                assert version.answer.endswith(ANSWER) and len(receipt.earlier) == len(FILES)
            results, done = results + len(calls), done + (version.status == "done")
    return len(nodes), results, done


def calling(paths: Paths) -> Writes:
    """A round counts as confirmed when the next is sent, so one answer is several writes."""
    generation.CHECKPOINT_SECONDS = 0.002
    services, loop = Services(), asyncio.new_event_loop()
    workspace = _workspace(services.store)
    tools = loop.run_until_complete(toolsets.describe(services, workspace, ["repo"], print))
    asker, begun = answers.asker(services, workspace), []
    arrived, allowed, ask = asyncio.Semaphore(0), asyncio.Semaphore(0), generation.Generation._ask

    async def ask_when_allowed(*arguments: object) -> object:
        arrived.release()
        await allowed.acquire()
        return await ask(*arguments)

    def begin() -> None:
        begun.append(loop.create_task(asker.ask(Draft("Why?", ("b",), tools=tools)).run()))
        loop.run_until_complete(asyncio.wait_for(arrived.acquire(), 30))

    def go_on(until: Callable[[], Awaitable[object]]) -> None:
        allowed.release()
        loop.run_until_complete(asyncio.wait_for(until(), 30))

    generation.Generation._ask = ask_when_allowed
    turns, results, done = called(paths)
    while True:
        yield (turns := turns + 1, results, done), begin
        for _ in FILES:
            yield (turns, results := results + 1, done), partial(go_on, arrived.acquire)
        yield (turns, results, done := done + 1), partial(go_on, begun.pop)


def imported(paths: Paths) -> object:
    with closing(Store(paths)) as store:
        sizes = [store.size(entry.id) for entry in store.canvases()]
    assert set(sizes) == {(2, 1)}
    return len(sizes)


def importing(paths: Paths) -> Writes:
    store, file = Store(paths), paths.data / "c.thoughtdag.json"
    for number in count(imported(paths) + 3, 3):
        yield number, lambda: store.add([read_canvas(file) for _ in range(3)])


def remembered(paths: Paths) -> object:
    profile.changelog(paths)
    return profile.read(paths, "preferences"), [topic.name for topic in topics.load_topics(paths)]


def remembering(paths: Paths) -> Writes:
    while True:
        old, names = remembered(paths)
        new, name = [f"Wrap lines at {random.randrange(10**6)}."], f"Topic {random.randrange(10**6)}"
        yield (new, names), partial(profile.change, paths, "preferences", old, new)
        if names:
            yield (new, []), partial(topics.remove_topic, paths, topics.load_topics(paths)[0].id)
        else:
            yield (new, [name]), partial(topics.add_topic, paths, name, "Crates")


def configured(paths: Paths) -> object:
    return load_settings(paths).budget.tokens


def configuring(paths: Paths) -> Writes:
    for number in count(configured(paths) + 1):
        yield number, partial(save_setting, paths, "budget.tokens", number)


def indexed(paths: Paths) -> object:
    with closing(open_index(str(paths.data))) as index:
        questions = [each for (each,) in index.execute("SELECT question FROM texts WHERE question GLOB 'Q*'")]
    assert sorted(questions) == sorted(f"Q{number}" for number in range(len(questions)))
    return len(questions)


def indexing(paths: Paths) -> Writes:
    log = paths.data / ".claude/projects/-p/s.jsonl"
    for number in count((log if log.exists() else put(log, b"")).read_bytes().count(b"\n") // 4):
        # The agent is not what is killed, so its log is replaced whole.
        put(log.with_name("next"), log.read_bytes() + turn("s", number, f"Q{number}")).replace(log)
        yield number + 1, lambda: current_index().close()


def _sizes(paths: Paths) -> dict[str, int]:
    """It gives the number of turns that the index has of each session, none of which may be missing."""
    with closing(open_index(str(paths.data))) as index:
        sessions = [each for each in list_sessions(index) if each.runner != "canvas"]
        held = {each.id: turns_of(index, each.row) for each in sessions}
    for id, turns in held.items():
        assert [each.question for each in turns] == [f"{id} Q{number}" for number in range(len(turns))]
    return {id: len(turns) for id, turns in held.items()}


def _background_logs(paths: Paths) -> list[Path]:
    return [paths.data / f".claude/projects/-p/s{number}.jsonl" for number in range(LOGS)]


def caught_up(paths: Paths) -> object:
    """It counts what the kill left, and then checks that the next refresh makes up the rest."""
    sizes = _sizes(paths)
    with patch.dict(os.environ, HOME=str(paths.data), TDAG_HOME=str(paths.data), clear=True):
        history.refresh(Services())
    logs = _background_logs(paths)
    assert _sizes(paths) == {log.stem: log.read_bytes().count(b"\n") // 4 for log in logs if log.exists()}
    return min(sizes.get(log.stem, 0) for log in logs)


def catching_up(paths: Paths) -> Writes:
    """As in the workspace, a thread indexes and commits on its way, while another reads the index."""
    intake.COMMIT_SECONDS = 0
    services, logs = Services(), _background_logs(paths)

    def refresh() -> None:
        refreshed = thread.submit(history.refresh, services, lambda done, total: None)
        while wait([refreshed], 0.01).not_done:
            with history.Index(services, as_it_is=True) as index:
                list_sessions(index)
        refreshed.result()

    thread = ThreadPoolExecutor(1)
    sizes = _sizes(paths)
    for number in count(max(sizes.values(), default=0) + 1):
        for log in logs:
            turns = (turn(log.stem, each, f"{log.stem} Q{each}") for each in range(number))
            put(log.with_name("next"), b"".join(turns)).replace(log)
        yield number, refresh


def restored(paths: Paths) -> object:
    """As any command starts."""
    try:
        backups_restore.finish_interrupted(paths)
    finally:
        restore_lock.release(str(paths.data))
    theme = load_settings(paths).theme
    assert undone(paths) == theme
    return theme


def restoring(paths: Paths) -> Writes:
    def restore(theme: str) -> None:
        backups_restore.unpack(paths, paths.data / f"{theme}.zip").put_in_place()

    while True:
        theme = "light" if load_settings(paths).theme == "dark" else "dark"
        yield theme, partial(restore, theme)


class Work(NamedTuple):
    writes: Callable[[Paths], Writes]
    held: Callable[[Paths], object]
    longest_wait: float = 0.06  # seconds
    stages: int = 1  # the wait begins after any of so many writes, so that a slow machine reaches them all


WORK = {
    "edits": Work(editing, edited),
    "undo": Work(undoing, undone),
    "answers": Work(answering, answered),
    "steps": Work(switching, switched),
    "tools": Work(calling, called, 0.1, len(FILES) + 2),
    "imports": Work(importing, imported),
    "memory": Work(remembering, remembered),
    "settings": Work(configuring, configured),
    "indexing": Work(indexing, indexed),
    "background": Work(catching_up, caught_up, 0.15),
    "restore": Work(restoring, restored),
}


def _furnish(paths: Paths) -> None:
    with closing(Store(paths)) as store:
        canvas = NewCanvas("c", content("a>b", b={"question": PADDING, "steps": STEPS}))
        workspace = Workspace(store, store.add([canvas])[0])
        put(paths.data / "c.thoughtdag.json", Export(workspace, "thoughtdag").text(False))
        for theme in ("light", "dark"):
            workspace.commit(partial(edits.rewrite, id="a", question=theme))
            save_setting(paths, "theme", theme)
            backups.write_backup(paths, paths.data / f"{theme}.zip")
    for name in FILES:
        put(paths.data / "project" / name, name + PADDING)


def _write(name: str, home: Path, model: dict[str, str], parent: Connection) -> None:
    path = os.environ["PATH"]  # the tools need git
    os.environ.clear()
    os.environ.update(model, HOME=str(home), TDAG_HOME=str(home), PATH=path)
    os.chdir(home / "project")
    for outcome, write in WORK[name].writes(Paths(home, home)):
        os.write(parent.fileno(), f"will {hash_of(outcome)}\n".encode())  # so short that it arrives whole
        write()
        os.write(parent.fileno(), f"did {hash_of(outcome)}\n".encode())


def hash_of(outcome: object) -> int:
    return zlib.crc32(repr(outcome).encode())


class Kill(NamedTuple):
    work: str
    confirmed: int  # writes
    in_a_write: bool
    lost: bool
    corruption: str


def _kill(name: str, home: Path, model: dict[str, str], stage: int, seconds: float) -> Kill:
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([__name__, "thoughtdag.core.models.call", "httpx", "tomlkit"])
    ours, theirs = processes.Pipe(duplex=False)
    writer = processes.Process(target=_write, args=(name, home, model, theirs))
    writer.start()
    theirs.close()
    with ours, open(ours.fileno(), closefd=False) as said:
        try:
            lines = [said.readline() for _ in range(2 * stage)]  # its first write is slowed by imports
            time.sleep(seconds)
        finally:
            writer.kill()
            writer.join()
        lines += said.readlines()
    if writer.exitcode != -signal.SIGKILL or not lines[1]:
        return Kill(name, 0, False, False, "the writer failed")
    confirmed = [line.split()[1] for line in lines if line.startswith("did")]
    verb, latest = lines[-1].split()
    try:
        lost = str(hash_of(WORK[name].held(Paths(home, home)))) not in (confirmed[-1], latest)
        for file in (*home.glob("*.sqlite3"), *home.glob("memory/*.sqlite3")):
            with closing(sqlite3.connect(file)) as database:
                assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                assert not database.execute("PRAGMA foreign_key_check").fetchall()
    except Exception as error:
        return Kill(name, len(confirmed), verb == "will", False, repr(error))
    return Kill(name, len(confirmed), verb == "will", lost, "")


def kills(home: Path, number: int, seed: int = 0) -> Iterator[Kill]:
    """Each kind of work has a home of its own, which every writer takes over as the last one left it."""
    chance = random.Random(seed)
    for name in WORK:
        _furnish(Paths(home / name, home / name))
    with Reader(ANSWER, delay=0.0005) as model:
        for name in islice(cycle(WORK), number):
            stage, seconds = chance.randint(1, WORK[name].stages), chance.uniform(0, WORK[name].longest_wait)
            yield _kill(name, home / name, model.environ, stage, seconds)


def measure(home: Path, size: int) -> Iterator[Figure]:
    """`size` is the number of kills."""
    done = list(kills(home, size))
    writes, within = sum(each.confirmed for each in done), sum(each.in_a_write for each in done)
    lost, corrupt = [each.work for each in done if each.lost], [each for each in done if each.corruption]
    note = f"{size:,} kills, {within:,} inside a write, after {writes:,} confirmed writes {' '.join(lost)}"
    yield Figure("kill -9: confirmed writes lost", len(lost), "kills", 0, note.strip())
    yield Figure("kill -9: files corrupted", len(corrupt), "kills", 0, str(corrupt[0]) if corrupt else "")
