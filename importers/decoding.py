"""Text that comes from elsewhere may be in any encoding, so chardet is asked which one it is."""

from typing import NamedTuple

from ..core.base.errors import Problem
from ..core.base.files import plain_line_ends
from ..core.text.encodings import encoding_of

_MARKED = ("utf-8-sig", "utf-16", "utf-32")
_UNICODE = ("utf-8", *_MARKED, "utf-16-be", "utf-16-le", "utf-32-be", "utf-32-le")


class Decoded(NamedTuple):
    text: str
    warnings: tuple[str, ...]


def decode(data: bytes, source: object, charset: str = "") -> Decoded:
    """The text has `\\n` line ends, and a warning names any encoding that was guessed.

    `charset` is what a server declared. It then is the only candidate besides Unicode, which stays in
    the running because a file that is saved again keeps its old label.
    """
    declared = _legacy_codec(charset)
    found = encoding_of(data, ("ascii", declared, *_UNICODE) if declared else (), declared)
    # chardet names nothing for what it takes to be binary, as it does ASCII with many escape codes.
    encoding = found or "utf-8"
    try:
        # As in a browser, a stray byte does not cost a whole page whose encoding is known.
        text = data.decode(encoding, "replace" if found and declared else "strict")
    except UnicodeDecodeError as error:
        raise Problem(f"{source} is not readable text (byte {error.start:,}). Save it as UTF-8.") from None
    guessed = not declared and encoding.lower() not in _MARKED and text.encode() != data
    warning = f"{source} was read as {encoding}, which is a guess. If it looks wrong, save it as UTF-8."
    return Decoded(plain_line_ends(text), (warning,) if guessed else ())


def _legacy_codec(charset: str) -> str | None:
    """A label stands for its superset, as in browsers. Many servers say ASCII or UTF-8 without looking."""
    from chardet.registry import REGISTRY, lookup_encoding

    name = lookup_encoding(charset)
    if name is None or name in ("ascii", "utf-7", *_UNICODE):
        return None
    return REGISTRY[name].superset or name
