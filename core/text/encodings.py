"""This is the one place that asks chardet which encoding some bytes are in."""

from collections.abc import Sequence

# These give plain ASCII another meaning, as EBCDIC does, so they could garble valid UTF-8.
# Shift JIS is still read, as its superset CP932.
_UNLIKE_ASCII = (
    "cp864",
    "hz",
    "iso2022_jp_2",
    "iso2022_jp_2004",
    "iso2022_jp_ext",
    "iso2022_kr",
    "shift_jis_2004",
    "utf-7",
)


def encoding_of(data: bytes, among: Sequence[str] = (), otherwise: str | None = None) -> str | None:
    """Returns None for what chardet takes to be binary."""
    import chardet

    return chardet.detect(
        data,
        max_bytes=len(data) + 1,
        encoding_era=chardet.EncodingEra.ALL & ~chardet.EncodingEra.MAINFRAME,
        include_encodings=among or None,
        exclude_encodings=None if among else _UNLIKE_ASCII,
        no_match_encoding=otherwise,
        prefer_superset=True,
    )["encoding"]
