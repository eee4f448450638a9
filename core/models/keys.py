"""Finding an endpoint's API key."""

import os
import re
import shlex
from pathlib import Path

from ..base.errors import Problem
from ..base.files import MEGABYTE, read_text
from .endpoint import Endpoint


def read_key(endpoint: Endpoint) -> str:
    """The key; empty if the endpoint names none."""
    if endpoint.key_file:
        try:
            path = Path(endpoint.key_file).expanduser()
            mode = path.stat().st_mode
        except (OSError, RuntimeError, ValueError):
            raise Problem(
                f"The key file of {endpoint.name} cannot be found. Check key_file, or connect again."
            ) from None
        if mode & 0o077:
            raise Problem(f"Other users can open the key file. Run: chmod 600 {shlex.quote(str(path))}")
        return check_key(read_text(path, MEGABYTE), str(path))
    if not endpoint.key_env:
        return ""
    # A name that does not look like a variable's may be the key itself, in the wrong place.
    variable = endpoint.key_env if endpoint.key_env.isupper() else "The key's variable"
    if not os.environ.get(endpoint.key_env):
        raise Problem(f"{variable} is not set. Export the key for {endpoint.name} in it, or connect again.")
    return check_key(os.environ[endpoint.key_env], variable)


def check_key(text: str, source: str) -> str:
    # As it is copied from a shell's profile or a .env file.
    key = re.sub(r"^(?:export +)?[A-Z][A-Z\d_]*_(?:KEY|TOKEN) *= *", "", text.strip())
    key = re.sub(r"""^(["'])(.*)\1$""", r"\2", key)
    if not (key and key.isascii() and key.isprintable()):
        raise Problem(f"{source} does not hold an API key. Give the key alone, on one line.")
    return key
