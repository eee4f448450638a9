"""This script runs in a new tmux window, and starts an agent in the environment of whoever asked for it.

A new window gets the tmux server's environment, so ours comes over a private socket: keys must not stand on a
command line or in a file. The script imports nothing of the package.
"""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

# These describe the new window, and not the pane that it was opened from.
_OF_THE_WINDOW = ("TMUX", "TMUX_PANE", "TERM", "PWD")


def main(address: str, words: list[str]) -> None:
    with socket.socket(socket.AF_UNIX) as caller:
        try:
            caller.connect(address)
            with caller.makefile("rb") as stream:
                environ = json.loads(stream.readline())
            environ |= {name: os.environ[name] for name in _OF_THE_WINDOW if name in os.environ}
            signal.signal(signal.SIGINT, lambda *_: None)  # ctrl+c is meant for the agent
            status = subprocess.run(words, env=environ).returncode
        except (OSError, ValueError) as error:
            print(f"Cannot start {words[0]}: {error}")
            status = 127
        with suppress(OSError):  # the caller waits only for a moment
            caller.sendall(b"%d\n" % status)
    if status:
        with suppress(EOFError):
            input(f"\n{Path(words[0]).name} ended with status {status}. Enter closes this window.")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
