"""This puts the letters of Hebrew and Arabic lines, which a PDF only places, in the order to read them."""

import re
import unicodedata
from typing import Any

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_SHAPED = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]+")
# A line is matched as a letter for each glyph: L and R by its script, N a digit, S a separator within a
# number, T a sign beside one, and a space for the rest.
_KINDS = {"L": "L", "R": "R", "AL": "R", "EN": "N", "AN": "N", "CS": "S", "ES": "S", "ET": "T"}
_LEFT_RUN = re.compile(r"[NT]*L(?:[^R]*[LN])?|T*N+(?:SN+)*T*")
_RIGHT_RUN = re.compile(r"R(?:[^L]*R)?")
_SUPERSCRIPT = 1
_MIRRORED = str.maketrans("()[]{}", ")(][}{")


def is_right_to_left(text: str) -> bool:
    return 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def reordered(lines: list[Any], page_is_right_to_left: bool) -> list[Any]:
    """It takes MuPDF's lines with their characters. MuPDF starts a new line where the direction changes."""
    groups: list[list[Any]] = []
    for line in lines:
        for span in line["spans"]:
            span["text"] = "".join(each["c"] for each in span["chars"])
        touched = [group for group in groups[-8:] if any(_touch(line, each) for each in group)]
        if not touched:
            groups.append([line])
            continue
        touched[0].append(line)
        for group in touched[1:]:
            touched[0] += group
            group.clear()
    return [line for group in groups for line in _merged(group, page_is_right_to_left)]


def _touch(one: Any, other: Any) -> bool:
    if not (one["spans"] and other["spans"] and one["dir"][0] > 0.9 and other["dir"][0] > 0.9):
        return False
    first, second = one["spans"][0], other["spans"][0]
    gap = max(one["bbox"][0], other["bbox"][0]) - min(one["bbox"][2], other["bbox"][2])
    return bool(max(abs(first["origin"][1] - second["origin"][1]), gap / 2) < 0.4 * first["size"])


def _merged(lines: list[Any], page_is_right_to_left: bool) -> list[Any]:
    spans = [span for line in lines for span in line["spans"]]
    text = "".join(span["text"] for span in spans)
    mixed = bool(RIGHT_TO_LEFT.search(text))
    if not spans or lines[0]["dir"][0] <= 0.9 or not (mixed or lines[1:]):
        return lines
    main = max(spans, key=lambda span: len(span["text"]))
    from_the_right = mixed and (page_is_right_to_left or is_right_to_left(text))
    _, top, _, bottom = main["bbox"]
    merged = []
    for left, right, glyphs in _runs([each for span in spans for each in span["chars"]], main["size"]):
        span = main | {"text": _logical(glyphs, from_the_right), "flags": main["flags"] & ~_SUPERSCRIPT}
        merged.append({"dir": (1, 0), "bbox": (left, top, right, bottom), "spans": [span]})
    return merged


def _runs(characters: list[Any], size: float) -> list[tuple[float, float, list[str]]]:
    """The ends and the glyphs, from the left, of each stretch between wide gaps.

    A vowel mark, and the rest of a ligature, stay with their letter.
    """
    boxes: list[list[Any]] = []
    marks = []
    for each in characters:
        left, _, right, _ = each["bbox"]
        if unicodedata.combining(each["c"][0]):
            marks.append(((left + right) / 2, each["c"]))
        elif boxes and right - left < 0.01 * size:
            boxes[-1][2] += each["c"]
        else:
            boxes.append([left, right, each["c"]])
    for middle, mark in marks if boxes else ():
        min(boxes, key=lambda box: max(box[0] - middle, middle - box[1]))[2] += mark
    runs: list[tuple[float, float, list[str]]] = []
    for left, right, text in sorted(boxes, key=lambda box: box[0] + box[1]):
        if not runs or left - runs[-1][1] > size:
            runs.append((left, right, [text]))
            continue
        start, edge, glyphs = runs[-1]
        glyphs += [" ", text] if left - edge > 0.2 * size else [text]
        runs[-1] = start, max(edge, right), glyphs
    return runs


def _logical(glyphs: list[str], from_the_right: bool) -> str:
    if from_the_right:
        text = "".join(_reversed(glyphs))
        # Some files name a bracket by its meaning, and others by its look.
        brackets = "".join(re.findall(r"[][(){}]", text))
        if re.match(r"[])}][\[({]", brackets):
            text = text.translate(_MIRRORED)
    else:
        for run in _RIGHT_RUN.finditer(_kinds(glyphs)):
            glyphs[run.start() : run.end()] = _reversed(glyphs[run.start() : run.end()])
        text = "".join(glyphs)
    return " ".join(_SHAPED.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text).split())


def _reversed(glyphs: list[str]) -> list[str]:
    """Numbers and Latin words run from the left within a line that runs from the right."""
    turned = list(glyphs)
    for run in _LEFT_RUN.finditer(_kinds(glyphs)):
        turned[run.start() : run.end()] = glyphs[run.start() : run.end()][::-1]
    return turned[::-1]


def _kinds(glyphs: list[str]) -> str:
    return "".join(_KINDS.get(unicodedata.bidirectional(each[0]), " ") for each in glyphs)
