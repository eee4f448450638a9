"""This reads one log, starting where the last read ended."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from ...core.base.files import MEGABYTE
from ...core.history.records import Session
from .agent import Agent, agent_named, agents
from .transcript import Reread, Transcript
from .typed_json import Records

LINE_LIMIT = 64 * MEGABYTE
HEAD = MEGABYTE
# Logs shrink to about a tenth. One that unpacks to far more than that is no log.
UNPACKED_FREELY, UNPACKED_RATIO = 128 * MEGABYTE, 200
LINES_FREELY = 200_000  # beyond that, no more lines than packed bytes: each line costs time
_BOM = b"\xef\xbb\xbf"
_ZSTD = b"\x28\xb5\x2f\xfd"
_EDGE = 1024


class Bookmark(NamedTuple):
    runner: str
    offset: int = 0
    fingerprint: bytes = b""
    checkpoint: bytes | None = None  # without one, the next read starts from the beginning


class Reading(NamedTuple):
    transcripts: Iterable[Transcript]
    bookmark: Bookmark  # its checkpoint is for the caller to fill in
    resumable: bool = False
    error: str = ""


class _Lines:
    """A file's complete lines. Afterwards, `offset` is where to go on from, or None if that is not known."""

    def __init__(self, file: BinaryIO, offset: int, packed: bool) -> None:
        self._file, self._packed = file, packed
        self.offset: int | None = offset
        self.too_long = 0
        self.error = ""
        file.seek(offset)

    def __iter__(self) -> Iterator[bytes]:
        return self._unpacked() if self._packed else self._plain()

    def _plain(self) -> Iterator[bytes]:
        read, held = partial(self._file.readline, LINE_LIMIT), 0
        for line in iter(read, b""):
            if line[-1] != 10:
                if not held and len(line) < LINE_LIMIT and _is_whole(line):
                    yield line  # an editor or a copy has lost the last newline
                    break
                held += len(line)
                if len(line) < LINE_LIMIT:  # torn: its end has yet to be written
                    break
            elif held:
                self.too_long, held = self.too_long + 1, 0
            else:
                yield line
        self.offset = self._file.tell() - held

    def _unpacked(self) -> Iterator[bytes]:
        pieces: list[bytes] = []
        size, start = 0, self.offset
        for chunk, frame_end in self.frames():
            *ended, rest = chunk.split(b"\n")
            for line in ended:
                if size + len(line) < LINE_LIMIT:
                    yield b"".join([*pieces, line])
                else:
                    self.too_long += 1
                pieces, size = [], 0
            size += len(rest)
            if size >= LINE_LIMIT:
                pieces.clear()
            elif rest:
                pieces.append(rest)
            # Only the end of a frame that also ends a line is a place to start from.
            start = None if size else frame_end
        self.offset = start

    def frames(self) -> Iterator[tuple[bytes, int | None]]:
        """What concatenated zstd frames hold, and with each frame's last piece, the offset after it."""
        import zstandard

        file, unpacked, lines = self._file, 0, 0
        unpacker = zstandard.ZstdDecompressor()
        frame, start = unpacker.decompressobj(), file.tell()
        # Small steps, since a few bytes can stand for a hundred kilobytes.
        while data := file.read(512):
            try:
                chunk = frame.decompress(data)
            except zstandard.ZstdError as error:
                self.error = f"Damaged after byte {start:,}: {error}"
                yield b"", None
                return
            unpacked, lines, packed = unpacked + len(chunk), lines + chunk.count(b"\n"), file.tell()
            if unpacked > max(UNPACKED_FREELY, UNPACKED_RATIO * packed) or lines > max(LINES_FREELY, packed):
                self.error = "Unpacks to far more than a log of its size would; the rest was not read"
                yield b"", None
                return
            if frame.eof:
                start = file.seek(-len(frame.unused_data), os.SEEK_CUR)
                frame = unpacker.decompressobj()
                yield chunk, start
            else:
                yield chunk, None


class _Record(msgspec.Struct):
    pass


def _is_whole(line: bytes) -> bool:
    """A line that parses is whole, since no cut-off piece of a JSON object is valid itself."""
    if not line.rstrip().endswith(b"}"):
        return False
    try:
        Records(_Record).decode(line)
    except ValueError:
        return False
    return True


def read_log(path: Path, bookmark: Bookmark | None = None, detail: str = "") -> Reading | None:
    """None if no agent knows the file. Raises `OSError` if it cannot be read.

    `detail` names a session whose tool calls are wanted with their arguments, diffs and output.
    """
    with path.open("rb", buffering=256 * 1024) as file:
        magic = file.read(4)
        packed = magic == _ZSTD
        agent = agent_named(bookmark.runner) if bookmark and bookmark.checkpoint else None
        if (
            agent
            and bookmark
            and bookmark.checkpoint
            and bookmark.fingerprint == _fingerprint(file, bookmark.offset)
        ):
            try:
                log = msgspec.msgpack.decode(bookmark.checkpoint, type=Transcript)
                if log.detail == bool(detail):
                    return _read_lines(agent, log, path, file, _Lines(file, bookmark.offset, packed))
            except (Reread, msgspec.DecodeError):
                pass
        head = _head(file, packed)
        if (agent := next((each for each in agents().values() if each.recognises(path, head)), None)) is None:
            return None
        if (whole := agent.read_file(path, head, detail)) is not None:
            return Reading(whole, Bookmark(agent.runner))
        lines = _Lines(file, len(_BOM) if magic.startswith(_BOM) else 0, packed)
        return _read_lines(agent, Transcript(Session(agent.runner), detail=bool(detail)), path, file, lines)


def _head(file: BinaryIO, packed: bool) -> bytes:
    file.seek(0)
    head = b"" if packed else file.read(HEAD)
    if packed:
        lines = _Lines(file, 0, packed)
        for chunk, _ in lines.frames():
            if len(head := head + chunk[:HEAD]) >= HEAD:
                break
        if lines.error and not head:
            raise ValueError(lines.error)
    return head[:HEAD].removeprefix(_BOM)


def _read_lines(agent: Agent, log: Transcript, path: Path, file: BinaryIO, lines: _Lines) -> Reading:
    read_line = agent.read_line
    for line in lines:
        try:
            read_line(log, line)
        except Reread:
            raise
        except Exception:  # whatever a line holds, it must not stop the rest
            if line.strip():
                log.skip("corrupt line")
    for _ in range(lines.too_long):
        log.skip(f"line over {LINE_LIMIT // MEGABYTE} MB")
    agent.finish(log, path)
    offset = lines.offset or 0
    return Reading(
        [log],
        Bookmark(agent.runner, offset, _fingerprint(file, offset)),
        lines.offset is not None,
        lines.error,
    )


def _fingerprint(file: BinaryIO, offset: int) -> bytes:
    """It covers what was read, so that a file that shrank or was replaced is read again."""
    handle, edge = file.fileno(), min(offset, _EDGE)
    ends = os.pread(handle, edge, 0) + os.pread(handle, edge, offset - edge)
    return blake2b(b"%d %b" % (os.fstat(handle).st_ino, ends), digest_size=12).digest()
