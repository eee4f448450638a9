"""This module fetches the files of local models from the Hugging Face hub."""

import asyncio
import fcntl
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ..base.errors import Problem
from ..base.files import MEGABYTE, make_private_folder
from ..base.paths import Paths
from .transport import open_client, reason

Progress = Callable[[int, int], None]


class HubFile(NamedTuple):
    repo: str
    file: str
    size: int = 0  # in bytes, roughly; 0 if unknown
    title: str = ""
    sha256: str = ""  # if it is given, the file must have it, and need not be a GGUF

    @property
    def spec(self) -> str:
        return f"{self.repo}/{self.file}"

    def path(self, paths: Paths) -> Path:
        """Where the file is, once downloaded."""
        return paths.data / "models" / self.repo / self.file


# Apache-2.0, ungated and from its makers; multilingual; and it answers without a long spell of
# reasoning first, which matters on a CPU.
DEFAULT = HubFile(
    "Qwen/Qwen2.5-1.5B-Instruct-GGUF",
    "qwen2.5-1.5b-instruct-q4_k_m.gguf",
    1_117_320_736,
    "Qwen2.5 1.5B Instruct",
)


def parse_spec(text: str) -> HubFile:
    # No part starts with a dot, so none leads out of the models folder.
    found = re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf)", text.strip(), re.ASCII)
    if not found:
        raise Problem("That does not name a GGUF on the hub. Write it as OWNER/REPO/FILE.gguf.")
    return DEFAULT if found[0] == DEFAULT.spec else HubFile(found[1], found[2], title=found[2])


def downloaded(paths: Paths) -> list[Path]:
    return sorted((paths.data / "models").rglob("*.gguf"))


async def download(file_spec: HubFile | str, paths: Paths, on_progress: Progress = lambda *_: None) -> Path:
    """Carries on from an earlier attempt. Progress is in bytes: done, and in all (0 if unknown)."""
    if isinstance(file_spec, str):
        file_spec = parse_spec(file_spec)
    target = file_spec.path(paths)
    try:
        if not target.exists():
            with _partial(target) as file:
                digest = await _fetch(file_spec, file, on_progress)
                if not await asyncio.to_thread(_is_whole, file, digest, file_spec.sha256):
                    file.truncate(0)
                    wanted = "the file that was expected" if file_spec.sha256 else "a GGUF"
                    raise Problem(f"{file_spec.file} arrived damaged, or is not {wanted}. Download it again.")
    except BlockingIOError:
        raise Problem(f"{file_spec.file} is already being downloaded. Wait for that to finish.") from None
    except OSError as error:
        raise Problem(f"Cannot write {target}: {error.strerror}. Mend that, then download again.") from None
    return target


@contextmanager
def _partial(target: Path) -> Iterator[BinaryIO]:
    """A locked file to append to, which becomes `target` if all goes well and is kept if not."""
    make_private_folder(target.parent)
    partial = target.with_name(f"{target.name}.part")
    with os.fdopen(os.open(partial, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield file
        partial.replace(target)


async def _fetch(file_spec: HubFile, file: BinaryIO, on_progress: Progress) -> str:
    """Append what the file lacks, and return the SHA-256 that the hub gives for it, if any."""
    hub = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
    url = f"{hub.rstrip('/')}/{file_spec.repo}/resolve/main/{file_spec.file}"
    client = await open_client(url, follow_redirects=True)
    import httpx

    # The last byte is asked for again, so that the range is valid even if the file is complete.
    done = max(0, file.seek(0, os.SEEK_END) - 1)
    headers = {"range": f"bytes={done}-"} if done else {}
    try:
        async with client, client.stream("GET", url, headers=headers, timeout=30) as response:
            if done and response.status_code == 416:  # the hub's file has shrunk since
                file.truncate(0)
                return await _fetch(file_spec, file, on_progress)
            if not response.is_success:
                advice = "Check the name, or fetch a GGUF yourself and give its path."
                raise Problem(
                    f"The hub answered {response.status_code} for {file_spec.spec}. "
                    + ("Try again later." if file_spec.sha256 else advice)
                )
            done = done if response.status_code == 206 else 0
            file.truncate(done)
            length = response.headers.get("content-length", "")
            total = done + int(length) if length.isdecimal() else file_spec.size
            on_progress(done, total)
            async for chunk in response.aiter_bytes(MEGABYTE // 4):
                done += await asyncio.to_thread(file.write, chunk)
                on_progress(done, total)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Problem(f"The download stopped ({reason(error)}). Start it again to carry on.") from None
    tags = (step.headers.get("x-linked-etag", "").strip('"') for step in (*response.history, response))
    return next((tag for tag in tags if len(tag) == 64), "")


def _is_whole(file: BinaryIO, digest: str, pinned: str) -> bool:
    file.flush()
    os.fsync(file.fileno())
    file.seek(0)
    if pinned:
        return hashlib.sha256(file.read()).hexdigest() == pinned
    if (magic := file.read(4)) != b"GGUF":
        return False
    found = hashlib.sha256(magic)
    while digest and (block := file.read(MEGABYTE)):
        found.update(block)
    return not digest or found.hexdigest() == digest
