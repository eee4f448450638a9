"""This starts an agent's own program. The arguments are passed as a list, so no shell ever reads them."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...core.base.errors import Problem
from ...core.base.text import excerpt
from ...core.history.sessions import SessionEntry
from .agent import Agent, agents

TMUX_SECONDS = 5
EARLY_SECONDS = 1.0
_WINDOW = Path(__file__).with_name("window.py")


class Launch(NamedTuple):
    words: list[str]
    cwd: str

    def in_new_window(self) -> bool:
        """False outside tmux, or if tmux declines; the caller then lends its own terminal."""
        if not os.environ.get("TMUX"):
            return False
        with tempfile.TemporaryDirectory(prefix="tdag-") as folder, socket.socket(socket.AF_UNIX) as listener:
            try:
                listener.bind(address := f"{folder}/s")
                listener.listen()
                self._open_window([sys.executable, "-I", str(_WINDOW), address, *self.words])
            except (OSError, subprocess.SubprocessError):
                return False
            if status := _early_status(listener):
                raise Problem(f"The agent ended at once with status {status}. Its tmux window says why.")
        return True

    def _open_window(self, command: list[str]) -> None:
        # tmux expands `#` in a folder, and takes a final `;` for the end of its command.
        folder, *words = (
            word[:-1] + "\\;" if word.endswith(";") else word
            for word in (self.cwd.replace("#", "##"), *command)
        )
        subprocess.run(
            ["tmux", "new-window", "-c", folder, "--", *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TMUX_SECONDS,
            check=True,
        )

    def run_here(self, stdout: int | None = None) -> int:
        try:
            return subprocess.run(self.words, cwd=self.cwd, stdout=stdout).returncode
        except OSError as error:
            raise Problem(
                f"Cannot run {self.words[0]}: {error.strerror}. Check that it is installed."
            ) from None


def _early_status(listener: socket.socket) -> int:
    """Hand the window our environment. Returns how the agent ended if it does so at once, and otherwise 0."""
    listener.settimeout(TMUX_SECONDS)
    with suppress(OSError, ValueError), listener.accept()[0] as window:
        window.settimeout(EARLY_SECONDS)
        window.sendall(json.dumps(dict(os.environ)).encode() + b"\n")
        return int(window.recv(16))
    return 0


def starters() -> dict[str, Agent]:
    """The agents that take a hand-off, by the name of their program."""
    return {agent.program: agent for agent in agents().values() if agent.opening}


def launch_new(name: str, file: Path, pointer: Callable[[str], str], task: str, cwd: str) -> Launch:
    agent = starters()[name]
    mention = agent.mention.format(f'"{file}"' if " " in str(file) else file)
    prompt = f"{pointer(mention)}\n\n{task}"
    return _launch(agent, [word.format(file=file, prompt=prompt) for word in agent.opening], cwd)


def launch_resumed(session: SessionEntry) -> Launch:
    agent = agents().get(session.runner)
    if agent is None or not agent.resuming:
        raise Problem(
            f"{session.runner} has no command that resumes a session. Mirror it and hand it off instead."
        )
    if session.gone or session.kind != "conversation":
        reason = "Its log is gone" if session.gone else "It is not a conversation of its own"
        raise Problem(f"{reason}, so its agent cannot resume it. Mirror it and hand it off instead.")
    if session.id.startswith("-") or "\0" in session.id:
        raise Problem(
            f"The id '{excerpt(session.id, 40)}' cannot be passed to {agent.program}. Mirror it instead."
        )
    if session.cwd and not os.path.isdir(session.cwd):  # noqa: PTH112  (Path raises for a NUL)
        raise Problem(f"Its folder {excerpt(session.cwd, 200)} is gone. Mirror it and hand it off instead.")
    return _launch(agent, [*agent.resuming, session.id], session.cwd)


def _launch(agent: Agent, arguments: list[str], cwd: str) -> Launch:
    if not (program := shutil.which(agent.program)):
        raise Problem(f"`{agent.program}` is not on the PATH. Install it, or copy the context by hand.")
    try:
        return Launch([str(Path(program).absolute()), *arguments], cwd or str(Path.cwd()))
    except OSError:
        raise Problem("The working folder no longer exists. Change to another.") from None
