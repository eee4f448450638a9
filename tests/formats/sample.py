"""A home that has been worked in, made through the command line alone so that any version can make one.

`python -m tests.formats.sample FOLDER` writes `worked.zip` (a backup), `worked.tar.gz` (the home) and
`worked.json` (what that version showed of it). Run it with a scratch HOME.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.chats import chatgpt, export
from tests.fake_model import FakeModel

COMMAND = [sys.executable, "-m", "thoughtdag.cli"]


def shown(ask):
    """What `ask`, which runs a command for its JSON, shows of every canvas."""
    return {each["name"]: canvas_shown(ask, each["name"]) for each in ask("list")["canvases"]}


def canvas_shown(ask, name):
    nodes = {}
    for row in ask("log", name)["nodes"]:
        node = ask("show", name, row["id"])
        nodes[row["id"]] = {key: node.get(key) for key in ("question", "answer", "versions", "stale", "mark")}
        if row["kind"] == "turn":
            nodes[row["id"]]["request"] = ask("context", name, row["id"])["hash"]
    return nodes


def work(ask, folder):
    (folder / ".env").write_text("REGION=west\nDB_PASSWORD=t9Xq2mVb7Lw4\n")
    ask("import", export(folder, chatgpt("q1 a1 q2 a2", "q1 a1 q3 a3")))
    ask("new", "work")
    first = ask("ask", "work", "How large is the cache?", "--no-recall")["id"]
    material = ask("attach", "work", "-", "--name", "Notes", stdin="The cache holds 40 GB.\n")["id"]
    secret = ask("attach", "work", folder / ".env")["id"]
    second = ask("ask", "work", "缓存有多大？", f"--from={first}", f"--from={material}", f"--from={secret}")[
        "id"
    ]
    for _ in range(6):
        ask("regenerate", "work", second)
    ask("edit", "work", second, "--model", "fake")
    third = ask("ask", "work", "And in a year?", f"--from={second}")["id"]
    ask("mark", "work", third, "decision")
    ask("edit", "work", second, "--answer", "It holds 41 GB.")
    ask("archive", "work", material)
    if "--lesson" in subprocess.run([*COMMAND, "mark", "--help"], capture_output=True, text=True).stdout:
        branch_and_merge(ask, first)


def branch_and_merge(ask, fork):
    """Format 1 has none of this."""
    tried = [ask("ask", "work", f"Is it the {part}?", f"--from={fork}")["id"] for part in ("disk", "network")]
    ask("mark", "work", tried[0], "ruleout", "--lesson", "The disk is idle.")
    ask("ask", "work", "So?", *(f"--from={id}" for id in tried), "--without", fork)
    ask("q", "--canvas", "work", "-c", "Why?", stdin="1 failed\n")


def main(target):
    answers = (f"Answer {number}. " + "The cache grows by the day. " * 60 for number in range(1000))
    with tempfile.TemporaryDirectory() as folder, FakeModel(lambda _: next(answers)) as fake:
        home = Path(folder, "home")

        def ask(*words, stdin=""):
            command = [*COMMAND, "--json", *map(str, words)]
            environ = os.environ | fake.environ | {"TDAG_HOME": str(home)}
            done = subprocess.run(
                command, input=stdin, env=environ, cwd=folder, text=True, capture_output=True
            )
            assert done.returncode == 0, (words, done.stderr)
            return json.loads(done.stdout)

        work(ask, Path(folder))
        record = {"now": shown(ask), "undone": []}
        ask("backup", target / "worked.zip")
        with tarfile.open(target / "worked.tar.gz", "w:gz") as archive:
            archive.add(home, ".")
        for _ in range(11):
            ask("undo", "work")
            record["undone"].append(canvas_shown(ask, "work"))
        (target / "worked.json").write_text(json.dumps(record, ensure_ascii=False, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
