"""This tells a file's format from its first bytes, checks its size, unpacks gzip and reads images."""

import base64
import gzip
import io
import re
import struct
import zlib
from typing import Literal

from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.materials.extract import Extract
from . import limits
from .child import Progress

Format = Literal["pdf", "gzip", "zip", "office", "book", "notebook", "image", "text"]
HEAD_BYTES = 1024
_STEP_BYTES = 4 * 1024 * 1024

_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a(?=.{0,40}[\x00-\x08])",
    "image/webp": rb"RIFF....WEBP",
}
_SIGNATURES: dict[Format, bytes] = {
    # Some servers leave things before the header. A text that only mentions it has no binary mark.
    "pdf": rb"(?:\xef\xbb\xbf)?\s*%PDF-\d|.*%PDF-\d\.\d\s+% ?[\x80-\xff]{4}",
    "gzip": rb"\x1f\x8b\x08",
    "zip": rb"PK\x03\x04",
    "office": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "book": rb".{60}BOOKMOBI\x00|AT&TFORM....DJV[UM]",
    # A notebook's pictures make it far larger than its text, so it has the limit of a document.
    "notebook": rb'(?:\xef\xbb\xbf)?\s*\{(?:\s*"cells"\s*:\s*\[.*"cell_type"|.*"nbformat"\s*:\s*[34]\s*,)',
    "image": b"|".join(_IMAGES.values()),
}


def format_of(data: bytes) -> Format:
    """`text` is everything else, which may yet turn out to be binary."""
    head = data[:HEAD_BYTES]
    return next((name for name, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), "text")


def image_mime(data: bytes) -> str:
    return next(mime for mime, start in _IMAGES.items() if re.match(start, data, re.DOTALL))


def check_size(head: bytes, size: int, source: str) -> None:
    limit = {"text": limits.TEXT_BYTES, "image": limits.IMAGE_BYTES}.get(format_of(head), limits.FILE_BYTES)
    if size > limit:
        raise limits.too_large(source, limit)


def gunzip(data: bytes, source: str, progress: Progress) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            unpacked.write(head := file.read(HEAD_BYTES))
            while unpacked.write(file.read(_STEP_BYTES)):
                check_size(head, unpacked.tell(), f"{source}, unpacked,")
                progress(None, None)
    except (OSError, EOFError, zlib.error):
        raise Problem(f"{source} is cut short or damaged, and cannot be unpacked. Get it again.") from None
    return unpacked.getvalue()


def read_image(data: bytes, head: Extract, source: str) -> Extract:
    import imagesize

    mime = image_mime(data)
    try:
        width, height = imagesize.get(io.BytesIO(data))
    except (ValueError, struct.error):
        width = height = 0
    if min(width, height) < 1 or not _is_whole(data, mime):
        raise Problem(f"{source} is cut short or damaged. Save the picture again.")
    return replace(
        head, kind="image", mime=mime, image=base64.b64encode(data).decode(), pixels=(width, height)
    )


def _is_whole(data: bytes, mime: str) -> bool:
    if mime == "image/png":
        return b"IEND\xaeB`\x82" in data
    if mime == "image/jpeg":  # a thumbnail has an end too, but before the picture's own scan
        return b"\xff\xd9" in data[data.rfind(b"\xff\xda") :] or data.count(b"\xff\xd9") > 1
    if mime == "image/gif":
        return data.rstrip(b"\0\r\n").endswith(b";")
    return len(data) >= 8 + int.from_bytes(data[4:8], "little")
