"""Histories that are written straight into an index, and real repositories for them to be about."""

import os
import shutil
import subprocess

import pytest

from thoughtdag.core.base.schemas import Writing
from thoughtdag.core.history.records import Session, ToolCall, Touch, Turn, marks
from thoughtdag.core.history.writer import Writer


class History:
    def __init__(self, index):
        self.index, self._turns, self._minute = index, {}, 0

    def add(self, cwd, question, *calls, said="Done.", id="s", runner="claude-code", session=(), **fields):
        """Each turn is a minute after the last, and follows the one before it in its session."""
        self._minute += 1
        turns = self._turns.setdefault((runner, id), [])
        fields.setdefault("time", f"2020-01-01T{self._minute // 60:02}:{self._minute % 60:02}:00Z")
        fields.setdefault("parent", len(turns) - 1 if turns else None)
        fields.setdefault("key", f"{id} {len(turns)}")
        turns.append(Turn(question=question, said=[said] if said else [], calls=list(calls), **fields))
        head = Session(runner, id, cwd=str(cwd), started=turns[0].time, **dict(session))
        with Writing(self.index):
            Writer(self.index).store(f"/logs/{runner}/{id}", head, 0, turns)


def touch(kind, path, text="", before="", ok=True):
    lines = text.splitlines()
    first = lines[0].strip() if lines else ""
    return ToolCall(kind.title(), "", ok, [Touch(kind, str(path), str(before), first, marks(lines))])


def questions(found):
    return [hit.question for hit in found.hits]


class Repository:
    def __init__(self, top, files):
        if not shutil.which("git"):
            pytest.skip("needs git")
        self.top = top
        for name, text in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(text)
        self.git("init")
        self.commit()

    def git(self, *words):
        identity = ["-c", "user.name=T", "-c", "user.email=t@example.com"]
        environ = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        subprocess.run(["git", *identity, *words], cwd=self.top, env=environ, check=True, capture_output=True)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "-m", "Work")

    def worktree(self, folder):
        self.git("worktree", "add", "--detach", folder)
        return folder
