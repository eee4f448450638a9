"""This collects the runs of text on a PDF's page with their places, and mends their characters."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...core.base.text import storable
from .pdf_bidi import RIGHT_TO_LEFT, is_right_to_left, reordered

_FLAGS = 64  # MuPDF's: only what is on the page, with ligatures spelled out
_SUPERSCRIPT, _MONOSPACED, _BOLD = 1, 8, 16
_TYPEWRITER = re.compile(r"(?i)mono(?!type)|nimbusmon|courier|consol|menlo|typewriter|^(?:cm|sf|ec)\w*tt\d")
GLUE = "\u2060"  # after a hyphen that is part of code, and so no sign of a broken word
_OCR_FONT = "GlyphLessFont"
_SPACED = re.compile(r"\b[a-z] [a-z] [a-z]\b")
_ACCENTS = {"¨": "\u0308", "´": "\u0301", "ˇ": "\u030c", "¸": "\u0327"}
_PLAIN = {
    **dict.fromkeys((*range(0x20), 0xA0, 0x2028, 0x2029), " "),
    **dict.fromkeys((0x200B, 0x2060, 0xFEFF), ""),
    **dict.fromkeys((0xF0B7, 0xF0A7), "•"),  # Word's bullets, from symbol fonts
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)},
}


class Fragment(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float
    monospaced: float  # the share of its characters
    bold: bool
    order: int  # in which the file draws it
    inset: bool = False  # it stands for a picture or a comment, and `baseline` is its top


def fragments_of(page: Any, pictures: Sequence[tuple[Any, str]] = ()) -> list[list[Fragment]]:
    """One list for each direction of writing, turned upright, with the most used first.

    A page that is read from the right is mirrored, so that its columns and cells come in their order.
    """
    lines = _lines(page, "dict")
    text = "".join(span["text"] for line in lines for span in line["spans"])
    mirrored = False
    if RIGHT_TO_LEFT.search(text):
        mirrored = is_right_to_left(text)
        lines = reordered(_lines(page, "rawdict"), mirrored)
    elif any(span["font"].startswith("CM") for line in lines for span in line["spans"]):
        lines = _tex_lines(page, lines)
    if page.first_widget:
        lines = _with_boxes(page, lines)
    directions: dict[tuple[int, int], list[Fragment]] = defaultdict(list)
    drawn = set()
    for order, line in enumerate(lines):
        cos, sin = line["dir"]
        direction = (1 if cos > 0 else -1, 0) if abs(cos) > abs(sin) else (0, 1 if sin > 0 else -1)
        if fragment := _fragment(line, direction, order):
            # Text is drawn twice to look bold or shadowed.
            place = fragment.text, round(fragment.left / 2), round(fragment.baseline / 2)
            if place not in drawn:
                drawn.add(place)
                directions[direction].append(fragment)
    ranked = sorted(directions, key=lambda way: -sum(len(each.text) for each in directions[way]))
    for cos, sin in ranked[:1]:
        for (x0, y0, x1, y1), text in (*pictures, *_comments(page)):
            left, right = sorted((x0 * cos + y0 * sin, x1 * cos + y1 * sin))
            top = min(y0 * cos - x0 * sin, y1 * cos - x1 * sin)
            directions[cos, sin].append(Fragment(text, left, right, top, 1, 0, False, 0, inset=True))
    groups = [directions[way] for way in ranked]
    if mirrored:
        return [[each._replace(left=-each.right, right=-each.left) for each in group] for group in groups]
    return groups


def _comments(page: Any) -> Iterator[tuple[Any, str]]:
    """Notes that open on a click. Free text is drawn on the page, and so is read already."""
    for each in page.annots() if page.first_annot else ():
        if each.type[1] != "FreeText" and (text := _mended(each.info["content"]).strip()):
            yield each.rect, f"[Comment: {text}]"


def _with_boxes(page: Any, lines: list[Any]) -> list[Any]:
    """A form draws its tick as a letter of a symbol font, and an empty box as no text at all."""
    for field in page.widgets():
        if field.field_type_string not in ("CheckBox", "RadioButton"):
            continue
        left, top, right, bottom = field.rect
        lines = [
            line
            for line in lines
            if not (left - 1 < line["bbox"][0] and line["bbox"][2] < right + 1)
            or not top < (line["bbox"][1] + line["bbox"][3]) / 2 < bottom
        ]
        state = page.parent.xref_get_key(field.xref, "AS")[1]
        off = field.field_value in ("Off", "", None, False) if state == "null" else state == "/Off"
        size = min(12, bottom - top)
        origin = left, (top + bottom) / 2 + 0.3 * size
        span = {"text": "[ ]" if off else "[x]", "size": size, "flags": 0, "font": "", "origin": origin}
        lines.append({"dir": (1, 0), "bbox": (left, top, right, bottom), "spans": [span]})
    return lines


def _lines(page: Any, form: str) -> list[Any]:
    return [line for block in page.get_text(form, flags=_FLAGS)["blocks"] for line in block.get("lines", ())]


def _tex_lines(page: Any, lines: list[Any]) -> list[Any]:
    """TeX draws the underscore of `size_t` as a rule, and sets listings w i t h spaced letters."""
    rules = defaultdict(list)
    for drawing in page.get_cdrawings():
        left, top, right, bottom = drawing["rect"]
        if 2 < right - left < 8 and bottom - top < 1:
            rules[round(bottom)].append((left + right) / 2)
    if not rules and not any(_SPACED.search(span["text"]) for line in lines for span in line["spans"]):
        return lines
    lines = _lines(page, "rawdict")
    for span in (span for line in lines for span in line["spans"]):
        baseline = round(span["origin"][1])
        near = [middle for height in range(baseline - 1, baseline + 2) for middle in rules.get(height, ())]
        letters = [each["c"] for each in span["chars"]]
        spaced = _SPACED.search("".join(letters))
        for at, each in enumerate(span["chars"]):
            left, _, right, _ = each["bbox"]
            if each["c"] == " " and any(left < middle < right for middle in near):
                letters[at] = "_"
            elif each["c"] == " " and spaced and right - left < 0.28 * span["size"]:
                letters[at] = ""
        span["text"] = "".join(letters)
    return lines


def _fragment(line: Any, direction: tuple[int, int], order: int) -> Fragment | None:
    spans = [span for span in line["spans"] if span["text"].strip()]
    if not spans:
        return None
    sizes: Counter[float] = Counter()
    total = monospaced = bold = 0
    for span in spans:
        length = len(span["text"])
        total += length
        # Code and a run-in heading have sizes of their own, which are not the line's.
        sizes[span["size"]] += length * (1 if span["flags"] & _BOLD or _is_monospaced(span) else 4)
        if span["flags"] & _BOLD:
            bold += length
        if _is_monospaced(span):
            monospaced += length
    size = sizes.most_common(1)[0][0]
    first = spans[0]
    raised = first["size"] < 0.95 * size and first["origin"][1] < spans[-1]["origin"][1] - 0.2 * size
    if raised and first["font"] != _OCR_FONT:
        first["text"] += " "  # a footnote's number must not run into its first word
    text = _mended("".join(_raised(span, max(sizes)) for span in line["spans"]))
    if not text.strip():
        return None
    cos, sin = direction
    x, y = next(span["origin"] for span in spans if span["size"] == size)
    x0, y0, x1, y1 = line["bbox"]
    left, right = sorted((x0 * cos + y0 * sin, x1 * cos + y1 * sin))
    # Spaces at the ends are part of the box, and of code's indentation.
    width = (right - left) / len(text) if monospaced == total else size / 4
    left += width * (len(text) - len(text.lstrip()))
    right -= width * (len(text) - len(text.rstrip()))
    if text.endswith("-") and _is_monospaced(spans[-1]):
        text += GLUE
    return Fragment(
        text.strip(),
        left,
        right,
        y * cos - x * sin,
        max(size, 1),
        monospaced / total,
        bold > 0.9 * total,
        order,
    )


def _is_monospaced(span: Any) -> bool:
    return span["font"] != _OCR_FONT and bool(span["flags"] & _MONOSPACED or _TYPEWRITER.search(span["font"]))


def _raised(span: Any, size: float) -> str:
    """It marks a superscript, since 2 to the power of 32 would otherwise read as 232."""
    text: str = span["text"]
    if not (span["flags"] & _SUPERSCRIPT and span["size"] < 0.85 * size) or span["font"] == _OCR_FONT:
        return text
    return text if text in ("st", "nd", "rd", "th") else re.sub(r"^(?=[\w(−+-])", "^", text)


def _mended(text: str) -> str:
    text = storable(text).translate(_PLAIN)
    if text.isascii():
        return text

    def accented(found: re.Match[str]) -> str:
        letter = unicodedata.normalize("NFC", found[2].replace("ı", "i") + _ACCENTS[found[1]])
        return letter if len(letter) == 1 and found[0] != "´s" else found[0]

    return re.sub("\xad(?!\\s*$)", "", re.sub(r"([¨´ˇ¸])([^\W\d])", accented, text))
