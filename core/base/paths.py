"""`Paths` says where settings and data live."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from .folders import config_folder, data_folder


class Paths(NamedTuple):
    config: Path
    data: Path

    @classmethod
    def find(cls, environ: Mapping[str, str] = os.environ) -> "Paths":
        return cls(Path(config_folder(environ)), Path(data_folder(environ)))
