"""This orders the logs of a long refresh, so that what the user will look for first is indexed first."""

import os
import re
from collections.abc import Mapping

from ...core.base.projects import working_checkout, working_project

_PEEKED_LOGS, _PEEKED_BYTES = 1000, 2048


def by_urgency(times: Mapping[str, int]) -> list[str]:
    """The working folder's project comes first, and the newest logs come first in it and after it.

    Whose a log is can only be guessed before it is read, but a wrong guess changes nothing except the order.
    """
    newest = sorted(times, key=times.__getitem__, reverse=True)
    if not (project := working_project()):
        return newest
    folders = {project, working_checkout()}
    # Most agents name a folder after the project. The others name the project at the start of each log.
    slugs = "|".join(re.sub("[^A-Za-z0-9]", "[^A-Za-z0-9/]", folder[1:]) for folder in folders)
    in_path = re.compile(f"(?:{slugs})(?![A-Za-z0-9])").search
    in_head = re.compile(b'(?:%b)["/]' % b"|".join(map(re.escape, map(os.fsencode, folders)))).search
    ours = {path for path in newest if in_path(path)}
    ours |= {path for path in newest[:_PEEKED_LOGS] if in_head(_head(path))}
    return sorted(newest, key=lambda path: path not in ours)


def _head(path: str) -> bytes:
    # Closing a database's file would drop the locks that this process holds on it.
    if path.endswith(".db"):
        return b""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read(_PEEKED_BYTES)
    except OSError:
        return b""
