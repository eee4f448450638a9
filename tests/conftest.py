import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from thoughtdag.core.base.paths import Paths

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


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
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(tmp_path)  # outside any repository, since recall keeps to one
    return home


@pytest.fixture
def paths(scratch_home):
    return Paths.find()


def pytest_configure():
    # A shell's background job ignores SIGINT, and so would the commands that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
