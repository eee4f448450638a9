import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.stand_ins import StandIns
from thoughtdag.core.base.paths import Paths

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def _only_under(folder):
    """An agent that is really installed is neither offered nor run."""
    return lambda name: path if (path := shutil.which(name) or "").startswith(str(folder)) else None


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """No test sees the real home folder, keys or proxies, however pytest was started."""
    for name in list(os.environ):
        if name.upper().endswith(("_KEY", "_TOKEN", "_PROXY")) or name.startswith(
            ("TDAG_", "XDG_", "TMUX", "OLLAMA_")
        ):
            monkeypatch.delenv(name)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setattr("thoughtdag.core.models.providers.program.which", _only_under(tmp_path))
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(tmp_path)  # outside any repository, since recall keeps to one
    return home


@pytest.fixture
def paths(scratch_home):
    return Paths.find()


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    return StandIns(tmp_path / "programs", monkeypatch)


def pytest_configure():
    # A shell's background job ignores SIGINT, and so would the commands that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
