"""A blob is a long text that is kept once under its SHA-256, and read only when it is needed."""

from collections.abc import Callable
from hashlib import sha256

from ..base.errors import Problem
from ..text.masking import mask


def digest_of(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def keep(blobs: dict[str, str], text: str) -> str:
    digest = digest_of(text)
    blobs[digest] = text
    return digest


class Blobs(dict[str, str]):
    def __init__(self, load: Callable[[str], str | None] = lambda digest: None) -> None:
        self.load = load
        self._masked: dict[str, str] = {}

    def masked(self, digest: str) -> str:
        """Returns the masked text. If it holds no secret this is the same object, so `is` can tell."""
        if digest not in self._masked:
            masked = mask(self[digest])
            self._masked[digest] = "" if masked == self[digest] else masked
        return self._masked[digest] or self[digest]

    def __missing__(self, digest: str) -> str:
        text = self.load(digest)
        if text is None:
            raise Problem(f"The stored text {digest[:12]} is missing. Import the canvas again.")
        self[digest] = text
        return text
