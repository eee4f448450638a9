"""These put stand-ins for agents' programs on a PATH that holds no real one."""

import json
import shlex
import shutil
import sys
from pathlib import Path

HERE = Path(__file__).parent
ANSWER = "Use a pool of 20."
PROGRAMS = {"claude-code": "claude", "codex": "codex", "pi": "pi"}
VERSIONS = {"claude": "2.1.358 (Claude Code)", "codex": "codex-cli 0.177.3", "pi": "1.10.0"}
RECORDINGS = {"claude": "claude-text", "codex": "codex-app-server-history", "pi": "pi-rpc-text"}
PI_MODEL = {"provider": "ma", "id": "mock", "contextWindow": 200_000, "input": ["text"]}
REPLIES = {
    "thread/start": {"thread": {"id": "t"}, "model": "gpt-6.3-astra"},
    "config/read": {"config": {"mcp_servers": {"a.b": {"command": "x"}}}},
    "model/list": {"data": [{"model": "gpt-6.3-astra"}]},
    "get_state": {"model": PI_MODEL},
    "get_available_models": {"models": [PI_MODEL]},
}


def recorded(name):
    events = map(json.loads, (HERE / "agent_output" / f"{name}.jsonl").read_text().splitlines())
    return [each for each in events if "dir" not in each or (each["dir"] == "recv" and "id" not in each)]


def first_words(api):
    """The recorded events, as far as the first piece of the answer."""
    events = recorded(RECORDINGS[PROGRAMS[api]])
    return events[: 1 + next(index for index, each in enumerate(events) if '"Use a "' in json.dumps(each))]


class StandIns:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        folder.mkdir()
        for tool in ("sh", "sleep", "git"):
            (folder / tool).symlink_to(shutil.which(tool))
        monkeypatch.setenv("PATH", str(folder))
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        monkeypatch.setattr("tempfile.tempdir", str(self.temporary))
        monkeypatch.setattr("thoughtdag.core.models.call.BACKOFF_SECONDS", 0)
        monkeypatch.setattr("thoughtdag.core.models.providers.process.GRACE_SECONDS", 0.2)
        monkeypatch.setattr("thoughtdag.core.models.providers.program._windows", {})

    def install(self, api, events=None, replies=None, **changes):
        program = PROGRAMS[api]
        script = {
            "version": VERSIONS[program],
            "events": recorded(RECORDINGS[program]) if events is None else events,
            "replies": REPLIES | (replies or {}),
            **dict.fromkeys(("child", "crash", "hang")),
        }
        (self.folder / f"{program}.json").write_text(json.dumps(script | changes))
        command = [sys.executable, "-SI", str(HERE / "stand_in_program.py"), str(self.folder), program]
        (self.folder / program).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (self.folder / program).chmod(0o755)

    @property
    def run(self):
        return json.loads((self.folder / "run.json").read_text())
