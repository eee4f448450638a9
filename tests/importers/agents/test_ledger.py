"""The ledger's invariants, whatever the agent and the user do, in whatever order."""

import os
import shutil
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest import mock

import networkx
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.importers.agents.indexed import append, put, record, refreshed
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.base.paths import Paths
from thoughtdag.core.graph import edits, wiring
from thoughtdag.core.graph.context import compile_request
from thoughtdag.core.history.sessions import resolve_session
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace
from thoughtdag.importers.agents.mirrors import catch_up, mirror

PICK = st.integers(0, 99)


class Mirroring(RuleBasedStateMachine):
    """Turn N asks `qN`, and each piece of its answer is `aN`."""

    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp())
        self.environ = mock.patch.dict(os.environ, HOME=str(self.home))
        self.environ.start()
        self.store = Store(Paths.find())
        self.log = put(self.home / ".claude/projects/-p/s.jsonl", "")
        self.parents, self.tips, self.pieces = [], [], []
        self.written = self.torn = b""
        self.done, self.undone = [], []  # what the user deleted and rewrote, step by step
        self.mirrored = 0
        self.orders = {}

    def teardown(self):
        self.store.close()
        self.environ.stop()
        shutil.rmtree(self.home)

    def write(self, line, cut=None):
        data = self.torn + line[:cut]
        self.torn, self.written = line[len(line[:cut]) :], self.written + data
        append(self.log, data)

    def ask(self, parent):
        number = len(self.parents)
        self.write(
            record("s", "user", f"u{number}", None if parent is None else self.tips[parent], f"q{number}")
        )
        self.parents.append(parent)
        self.tips.append(f"u{number}")
        self.pieces.append(0)

    def say(self, turn, cut=None):
        name = f"u{turn}-{self.pieces[turn]}"
        self.write(record("s", "assistant", name, self.tips[turn], f"a{turn}"), cut)
        self.tips[turn] = name
        self.pieces[turn] += 1

    def nodes(self):
        return {node.source.turn - 1: node for node in self.workspace.canvas.nodes.values() if node.source}

    def commit(self, edit, deleted=(), rewritten=()):
        if self.workspace.commit(edit).label:
            self.done.append((set(deleted), dict(rewritten)))
            self.undone.clear()

    @initialize(shared=st.booleans())
    def start(self, shared):
        self.ask(None)
        self.say(0)
        self.shared = shared
        with refreshed() as index:
            into = self.store.create("mine") if shared else None
            self.entry = mirror(self.store, index, resolve_session(index, "s"), into=into).canvas
        self.workspace = Workspace(self.store, self.entry)
        self.done += ["mirror"] * shared
        self.mirrored = 1

    @rule(rewind=st.none() | PICK, answered=st.booleans(), seen=st.booleans())
    def the_agent_is_asked(self, rewind, answered, seen):
        self.ask(len(self.parents) - 1 if rewind is None else rewind % len(self.parents))
        if answered:
            self.say(len(self.parents) - 1)
        if seen:
            self.sync()

    @rule(back=st.integers(1, 4), cut=st.none() | st.integers(1, 60))
    def the_agent_says_more(self, back, cut):
        self.say(max(0, len(self.parents) - back), cut)

    @rule()
    def sync(self):
        subscribed = bool(self.nodes())
        with refreshed() as index:
            catch_up(self.workspace, index)
        if subscribed:
            self.mirrored = len(self.parents)
            for turn, node in self.nodes().items():
                said = [each.answer.split() for each in node.versions if each.id == "mirror"]
                assert self.torn or (said or [[]]) == [[f"a{turn}"] * self.pieces[turn]]

    @precondition(lambda self: self.nodes())
    @rule(pick=PICK, field=st.sampled_from(["question", "answer"]))
    def edit(self, pick, field):
        turn = sorted(self.nodes())[pick % len(self.nodes())]
        text = f"mine {pick}"
        self.commit(
            partial(edits.rewrite, id=self.nodes()[turn].id, **{field: text}), (), {(turn, field): text}
        )

    @precondition(lambda self: self.nodes())
    @rule(picks=st.lists(st.integers(1, 4), min_size=1, max_size=2))
    def delete(self, picks):
        turns = {sorted(self.nodes())[-pick % len(self.nodes())] for pick in picks}
        self.commit(partial(wiring.delete, ids=[self.nodes()[turn].id for turn in turns]), turns)

    @rule()
    def undo(self):
        with suppress(Problem):
            self.workspace.undo()
            self.undone.append(self.done.pop())

    @rule()
    def redo(self):
        with suppress(Problem):
            self.workspace.redo()
            self.done.append(self.undone.pop())

    @rule()
    def restart(self):
        self.store.close()
        self.store = Store(Paths.find())
        self.workspace = Workspace(self.store, self.entry)

    @invariant()
    def holds(self):
        canvas, nodes = self.workspace.canvas, self.nodes()
        steps = [step for step in self.done if step != "mirror"]
        deleted = set().union(*(step[0] for step in steps))
        unmirrored = self.shared and "mirror" not in self.done
        assert set(nodes) == (set() if unmirrored else set(range(self.mirrored)) - deleted)
        assert len(canvas.nodes) == len(nodes)
        for (turn, field), text in {key: text for step in steps for key, text in step[1].items()}.items():
            assert turn in deleted or getattr(nodes[turn], field) == text
        for turn, node in nodes.items():
            assert self.orders.setdefault(turn, node.order) == node.order
            above = self.parents[turn]
            while above in deleted:
                above = self.parents[above]
            assert canvas.parents[node.id] == ([] if above is None else [nodes[above].id])
            assert compile_request(canvas, node.id).messages[-1]["content"] == node.question
        wires = [(wire.source, wire.target) for wire in canvas.wires.values()]
        assert networkx.is_directed_acyclic_graph(networkx.DiGraph(wires))
        assert self.done or self.undone or not canvas.stale
        assert self.log.read_bytes() == self.written


TestMirroring = Mirroring.TestCase
TestMirroring.settings = settings(max_examples=40, stateful_step_count=30)
