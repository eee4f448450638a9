"""These limits say how large a file may be, and how long reading it may take.

docs/documents.md lists them.
"""

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE

FILE_BYTES = 200 * MEGABYTE  # a PDF, a Word document, a notebook or anything packed; no kind may be larger
TEXT_BYTES = 16 * MEGABYTE
IMAGE_BYTES = 5 * MEGABYTE
WORD_XML_BYTES = 64 * MEGABYTE
WORD_UNREAD = ("word/media/", "word/embeddings/", "word/fonts/")  # never unpacked, and so not counted
MEMORY_BYTES = 4096 * MEGABYTE  # of a child process

FOLDER_FILES = 500  # that a folder or a pattern brings in at once
FOLDER_BYTES = 8 * MEGABYTE
OUTPUT_HEAD_BYTES, OUTPUT_TAIL_BYTES = 30_000, 70_000  # that are kept of what a command prints
OUTPUT_BYTES = 200 * MEGABYTE  # after which the command is stopped

PAGES = 10_000
FAILED_PAGES = 3
REDIRECTS = 10

START_SECONDS: float = 30  # to load MuPDF and open a file
PAGE_SECONDS: float = 20
OCR_SECONDS: float = 120
CONVERT_SECONDS: float = 60
SILENCE_SECONDS: float = 20
FETCH_SECONDS: float = 120


def too_large(source: str, limit: int) -> Problem:
    return Problem(
        f"{source} is over the limit of {limit // MEGABYTE} MB for this kind of file. Add a part of it."
    )
