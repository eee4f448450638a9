"""This unpacks the public sessions, and runs commands on them."""

import json
import subprocess
import tarfile
from pathlib import Path
from typing import Any

from .corpus import ROOT, Skipped
from .queries import THOUGHTDAG

REAL = ROOT.parent / "shared" / "data" / "real-sessions"


class RealHome:
    def __init__(self, home: Path) -> None:
        if not REAL.exists():
            raise Skipped("the real sessions are read from ../shared, which is absent")
        self.logs = home / "logs"
        with tarfile.open(REAL / "logs.tar.gz") as packed:
            packed.extractall(self.logs, filter="data")
        self.environ = {"HOME": str(self.logs), "TDAG_HOME": str(home / "data"), "LANG": "C.UTF-8"}

    def run(self, *words: str) -> Any:
        command = [THOUGHTDAG, "--json", *words]
        return json.loads(
            subprocess.run(
                command, env=self.environ, cwd=self.logs, stdout=subprocess.PIPE, check=True
            ).stdout
        )
