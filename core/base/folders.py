"""This module finds the folders for settings and data. It avoids pathlib, which is slow to import."""

import os
from collections.abc import Mapping


def _folder(environ: Mapping[str, str], variable: str, default: str) -> str:
    if home := environ.get("TDAG_HOME"):
        return os.path.abspath(os.path.expanduser(home))
    # The XDG specification says to ignore a relative path.
    value = environ.get(variable, "")
    return os.path.join(value if os.path.isabs(value) else os.path.expanduser(f"~/{default}"), "thoughtdag")


def config_folder(environ: Mapping[str, str] = os.environ) -> str:
    return _folder(environ, "XDG_CONFIG_HOME", ".config")


def data_folder(environ: Mapping[str, str] = os.environ) -> str:
    return _folder(environ, "XDG_DATA_HOME", ".local/share")
