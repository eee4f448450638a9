"""Prompt caching: how much of a branching thread's input a provider would read from its cache.

The provider is a mock that applies the documented rules, and a question comes each minute. Recall is new
with each question, so no cache can hold it: the share is measured at three sizes of recall.
"""

import json
import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from tests.fake_cache import FakeCache
from tests.fake_model import FakeModel

from .figure import Figure

# Each provider's preset, API and model.
PROVIDERS = {
    "Anthropic": ("anthropic", "anthropic", "claude"),
    "GPT-5.6": ("openai", "responses", "gpt-5.6"),
    "automatic": ("deepseek", "openai", "deepseek-chat"),
}
BRANCHES = 3
BRANCH_TURNS = 2
FILE_WORDS, ANSWER_WORDS, PAST_WORDS = 4000, 500, 200
MATCHES = {"little": 1, "some": 3, "full": 60}  # past turns for each question; each brings its neighbours
_WORDS = (
    "the",
    "queue",
    "holds",
    "each",
    "order",
    "until",
    "a",
    "worker",
    "takes",
    "it",
    "and",
    "then",
    "logs",
)


def measure(home: Path, turns: int) -> Iterator[Figure]:
    workloads = [*((name, "little") for name in PROVIDERS), ("Anthropic", "some"), ("Anthropic", "full")]
    for number, (name, recall) in enumerate(workloads):
        title = f"uncached, {name}, {recall}"
        yield _figure(title, home / str(number), PROVIDERS[name], turns, MATCHES[recall])


def _figure(name: str, home: Path, provider: tuple[str, str, str], turns: int, matches: int) -> Figure:
    preset, api, model = provider
    dice = random.Random(1)
    topics = ["".join(dice.choices("bcdfgklmnprstvz", k=9)) for _ in range(turns + BRANCHES * BRANCH_TURNS)]
    _write_history(home, topics, matches, dice)
    with FakeModel(lambda _: _prose(dice, ANSWER_WORDS)) as fake:
        fake.meter = cache = FakeCache()
        (home / "data").mkdir()
        (home / "data" / "models.toml").write_text(
            f'default = "{preset}/{model}"\n[endpoints.{preset}]\napi = "{api}"\nurl = "{fake.url}"\n'
        )
        _run(home, "new", "c")
        (home / "design.md").write_text(_prose(dice, FILE_WORDS))
        path = [_run(home, "attach", "c", "design.md")["id"]]

        def ask(parent: str) -> str:
            cache.minutes += 1
            return str(_run(home, "ask", "c", f"What about {topics.pop()}?", f"--from={parent}")["id"])

        for _ in range(turns):
            path.append(ask(path[-1]))
        # The forks are old enough for their entries to have run out.
        for branch in range(1, BRANCHES + 1):
            tip = path[turns * branch // (BRANCHES + 1)]
            for _ in range(BRANCH_TURNS):
                tip = ask(tip)
    total = _run(home, "usage")["total"]
    recalled = [len(sent.rpartition(b"[Recall]")[2]) // 4 if b"[Recall]" in sent else 0 for sent in fake.raw]
    assert all(recalled), "Each question must recall something."
    rest = 1 - total["cached"] / (total["input"] - sum(recalled))
    note = f"of {total['input']:,}, with ≈{mean(recalled):,.0f} recalled a call; {rest:.0%} apart from recall"
    return Figure(name, 100 - 100 * total["cached"] / total["input"], "% of input", 20, note)


def _prose(dice: random.Random, words: int) -> str:
    return " ".join(dice.choices(_WORDS, k=words)) + "."


def _write_history(home: Path, topics: list[str], matches: int, dice: random.Random) -> None:
    folder = home / ".claude" / "projects" / "shop"
    folder.mkdir(parents=True)
    for session in range(matches):
        texts = [
            text for topic in topics for text in (f"Explain {topic}.", f"{topic}: {_prose(dice, PAST_WORDS)}")
        ]
        lines = []
        for step, text in enumerate(texts):
            role = ("user", "assistant")[step % 2]
            record = {
                "type": role,
                "sessionId": f"s{session}",
                "uuid": f"s{session}-{step}",
                "parentUuid": f"s{session}-{step - 1}" if step else None,
                "cwd": str(home),
                "timestamp": "2026-01-01T00:00:00Z",
                "message": {"role": role, "content": [{"type": "text", "text": text}]},
            }
            lines.append(json.dumps(record) + "\n")
        (folder / f"s{session}.jsonl").write_text("".join(lines))


def _run(home: Path, *words: str) -> Any:
    environ = {"HOME": str(home), "TDAG_HOME": str(home / "data"), "LANG": "C.UTF-8"}
    command = [str(Path(sys.executable).with_name("thoughtdag")), "--json", *words]
    done = subprocess.run(
        command, env=environ, cwd=home, check=True, capture_output=True, stdin=subprocess.DEVNULL
    )
    return json.loads(done.stdout)
