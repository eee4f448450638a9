"""A home folder of generated agent logs, with `truth.json`. It takes minutes to make, so it is kept."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".venv"
GENERATOR = ROOT.parent / "shared" / "tools" / "make_corpus.py"


def peer(package: str, version: str, program: str) -> Path:
    """Installs another program for comparison, once, and returns its path."""
    folder = CACHE / f"{package}-{version}"
    if not (folder / "bin" / program).exists():
        install = "install", "--quiet", "--only-binary=:all:", f"{package}=={version}"
        try:
            subprocess.run([sys.executable, "-m", "venv", folder], check=True, capture_output=True)
            subprocess.run([folder / "bin" / "pip", *install], check=True, capture_output=True)
        except subprocess.CalledProcessError:
            raise Skipped(f"pip could not install {package} {version}") from None
    return folder / "bin" / program


class Skipped(Exception):
    """Something cannot be measured here. The message says why."""


def corpus(megabytes: int = 500) -> Path:
    home = CACHE / f"corpus-{megabytes}"
    if not (home / "truth.json").exists():  # written last
        if not GENERATOR.exists():
            raise Skipped("the logs are made by ../shared/tools/make_corpus.py, which is absent")
        print(f"Writing {megabytes:,} MB of logs to {home}", file=sys.stderr)
        if home.exists():
            shutil.rmtree(home)
        subprocess.run([sys.executable, GENERATOR, home, "--mb", str(megabytes)], check=True)
    return home.resolve()
