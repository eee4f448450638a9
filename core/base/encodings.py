"""Telling the encoding of text that has no byte order mark and is not UTF-8."""

import codecs
import re
import unicodedata
from contextlib import suppress

_SAMPLE_BYTES = 1 << 16
# Python also has codecs that are no character set, such as unicode_escape.
_CHARSET = re.compile(r"cp\d|iso8859|iso2022|gb|big5|euc|shift|koi8|mac|tis")
# What is labelled as the first is written in its extension.
_WIDER = {
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_OTHERS = ["gb18030", "big5", "cp932", "euc_jp", "cp949", "cp1251", "koi8_r", "cp1252"]


def declared_encoding(label: str) -> str:
    """The codec for a label from a server or a page; empty unless it names a legacy character set."""
    with suppress(LookupError, ValueError):
        name = codecs.lookup(label.strip().lower().removeprefix("x-").replace("windows-", "cp")).name
        return _WIDER.get(name, name) if _CHARSET.match(name) else ""
    return ""


def wide_encoding(data: bytes) -> str:
    """UTF-16 or UTF-32, if the start reads as text in one of them."""
    fits = []
    for name in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        with suppress(UnicodeDecodeError):
            text = codecs.getincrementaldecoder(name)().decode(data[:2048], len(data) <= 2048)
            if (usual := sum(map(_is_usual, text))) >= 0.9 * len(text) and "\0" not in text:
                plain = sum(map(str.isascii, text))
                fits.append((text.count("\n") + text.count(" "), usual, plain, name))
    # UTF-8 with one stray zero byte reads as rare Chinese characters without a space among them.
    spaces, _, _, name = max(fits, default=(0, 0, 0, ""))
    if spaces:
        return name
    start = data[:2048]
    # So does ASCII with a zero after each word, unlike wide ASCII, in which no two such bytes adjoin.
    words = re.fullmatch(rb"[\0\t\n\r -~]*", start) and re.search(rb"[^\0]{2}", start)
    return "" if words or start.count(b" ") > start.count(0) else name


def _is_usual(character: str) -> bool:
    if "\u3400" <= character <= "\ud7a3":
        return any(character.encode(name, "ignore") for name in ("gb2312", "big5", "shift_jis", "cp949"))
    return character in "\t\n\r\f\x1b" or unicodedata.category(character) not in ("Cc", "Cn", "Co")


def legacy_encoding(data: bytes) -> str:
    """Empty for UTF-8 that is damaged, where a guess would garble the rest."""
    first = re.search(rb"[\x80-\xff]", data)
    sample = data[max(0, first.start() - 80) if first else 0 :][:_SAMPLE_BYTES]
    as_utf8 = data.decode("utf-8", "replace")
    bad = as_utf8.count("\ufffd")
    good = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - bad
    if good >= 3 * bad:
        return ""
    western, chinese = _western_share(sample), _chinese_share(data)
    if chinese >= 0.8 and western < 0.8:
        return "gb18030"
    if good >= bad:
        return ""
    if western >= 0.8:
        return "cp1252"
    # Statistics need more than a few words, which is why the two common cases are told by rule.
    if len(sample) - len(sample.decode("ascii", "ignore")) >= 24:
        from charset_normalizer import from_bytes

        if best := from_bytes(data, cp_isolation=_OTHERS, preemptive_behaviour=False).best():
            return best.encoding
    return "gb18030" if chinese > western and re.search(rb"[\x80-\xff]{4}", sample) else "cp1252"


def _western_share(sample: bytes) -> float:
    """Of the words with a byte past ASCII, those that look right in Windows-1252."""
    words = re.findall(r"[A-Za-z\x80-\uffff]+", sample.decode("cp1252", "replace"))
    verdicts = [_is_western(word) for word in words if not word.isascii()]
    return sum(verdicts) / max(1, len(verdicts))


def _is_western(word: str) -> bool:
    parts = re.split("[\xa0‘’‚“”„–—…•€™]", word)
    if len(parts) > 1:
        return all(map(_is_western, parts))
    # One such byte alone cannot be a character of a double-byte encoding.
    if word.isascii() or len(word) == 1 or not re.search(r"[^\x00-\x7f]{2}", word):
        return "\ufffd" not in word and len(re.findall(r"[^\w]", word)) <= 2
    core = word.removeprefix("«").removeprefix("¿").removeprefix("¡").rstrip("»®²³")
    cased = core.islower() or core.istitle() or core.replace("ß", "").isupper()
    lettered = re.fullmatch("[A-Za-zÀ-ÖØ-öø-ÿŒœŠšŽž]+", core) and not re.search(r"[^\x00-\x7f]{4}", core)
    return bool(cased and lettered and re.search("[A-Za-z]", core))


def _chinese_share(data: bytes) -> float:
    """Of the characters past ASCII in GBK, those that are punctuation or among the 3,755 commonest."""
    try:
        text = re.sub(r"[\x00-\x7f]+", "", data.decode("gb18030"))[:2000]
    except UnicodeDecodeError:
        return 0
    rows = [character.encode("gb2312", "ignore")[:1] for character in text]
    if len(rows) > 20 and max(rows) <= b"\xc8":  # Korean has its syllables in the first of those rows
        return 0
    return max(0.01, sum(b"\xa1" <= row <= b"\xa3" or b"\xb0" <= row <= b"\xd7" for row in rows) / len(rows))
