"""What a dossier's update costs as the dossier grows, with a mock that writes a sentence for each turn."""

import json
import re
import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.fake_model import FakeModel

from .figure import Figure

TURNS = 100  # between two updates


def measure(home: Path, updates: int) -> Iterator[Figure]:
    (project := home / "depot").mkdir()
    seconds, tokens = [], []
    with FakeModel(_reply, window=128_000) as fake:
        environment = {"HOME": str(home), **fake.environ}

        def run(*words: str) -> Any:
            command = [str(Path(sys.executable).with_name("thoughtdag")), *words, "--json"]
            done = subprocess.run(command, env=environment, cwd=project, capture_output=True, check=True)
            return json.loads(done.stdout)

        for update in range(updates):
            _write_session(home, project, update)
            run("index")
            before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
            written = run("dossier", "depot", "--update", "--yes")
            seconds.append(resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before)
            tokens.append(written["spent"])
    sentences = sum(map(len, written["sections"].values()))
    note = f"{seconds[0]:.2f} s, then {seconds[-1]:.2f} s at {sentences:,} sentences"
    yield Figure("last update's CPU over the first", seconds[-1] / seconds[0], "times", 1.5, note)
    # The first few have fewer notes to send than a request has room for.
    note = " ".join(f"{each:,}" for each in tokens)
    yield Figure("its tokens over the middle one's", tokens[-1] / tokens[updates // 2], "times", 1.1, note)


def _reply(messages: list[dict[str, str]]) -> str:
    found = re.findall(r"\[T(\d+)\].*\nUser: What is in aisle (\d+)", messages[-1]["content"])
    return "\n".join(f"STATE: Aisle {aisle} holds steel bolts. [T{turn}]" for turn, aisle in found) or "NONE"


def _write_session(home: Path, project: Path, number: int) -> None:
    lines = []
    for step in range(2 * TURNS):
        aisle, role = number * TURNS + step // 2, ("user", "assistant")[step % 2]
        text = f"Aisle {aisle} holds steel bolts." if step % 2 else f"What is in aisle {aisle}?"
        record = {
            "type": role,
            "message": {"role": role, "content": text},
            "uuid": f"{number}-{step}",
            "parentUuid": f"{number}-{step - 1}" if step else None,
            "sessionId": f"s{number}",
            "cwd": str(project),
            "timestamp": f"{2000 + number}-01-02T03:04:05Z",
        }
        lines.append(json.dumps(record) + "\n")
    (folder := home / ".claude/projects/-depot").mkdir(parents=True, exist_ok=True)
    (folder / f"s{number}.jsonl").write_text("".join(lines))
