"""This script stands in for an agent's program. It notes its input, and replays a real one's output."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

folder, program, arguments = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
script = json.loads((folder / f"{program}.json").read_text())
if arguments == ["--version"]:
    print(script["version"])
    sys.exit()

run = {"arguments": arguments, "folder": str(Path.cwd()), "variables": dict(os.environ), "input": []}
run["files"] = {Path(each).name: Path(each).read_text() for each in arguments if Path(each).is_file()}
run["pids"] = [os.getpid()]
if script["child"]:
    run["pids"].append(subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 60"]).pid)


def say(event):
    print(json.dumps(event), flush=True)


def replay():
    (folder / "run.json").write_text(json.dumps(run))
    print("A line that is not JSON.")
    for event in script["events"]:
        say(event)
    if script["crash"]:
        sys.exit(script["crash"])
    if script["hang"]:
        time.sleep(60)
    sys.exit()


for line in sys.stdin:
    run["input"].append(message := json.loads(line))
    name = message.get("method") or message["type"]
    if "id" in message:
        say({"id": message["id"], "result": script["replies"].get(name, {})})
    elif name.startswith("get_"):
        say({"type": "response", "command": name, "success": True, "data": script["replies"][name]})
    if name in ("user", "turn/start", "prompt"):
        replay()
