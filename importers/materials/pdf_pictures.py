"""This finds the pictures on a PDF's page whose content its text does not give."""

from typing import Any

import pymupdf

PICTURE = "[Not read: a picture]"

_SMALLEST_SIDE, _SMALLEST_AREA = 10, 600  # in points; smaller ones are rules, bullets and icons
_COVERED = 0.08  # the share of a picture that words must cover for it to be their background
_SCAN = 0.15  # of the page
_MOST = 200
_LIGHT = bytes(shade > 170 for shade in range(256))


def pictures_of(page: Any) -> list[Any]:
    """Their boxes. Scanners cut a picture into strips, which are put together again."""
    # Finding the boxes costs as much as reading the text. `BI` begins a picture among the page's commands.
    if not (page.get_images() or page.get_xobjects() or page.first_annot or b"BI" in page.read_contents()):
        return []
    sheet = page.rect * page.derotation_matrix
    boxes: list[Any] = []
    for image in page.get_image_info():
        box = pymupdf.Rect(image["bbox"]) & sheet
        if box.is_empty:
            continue
        if boxes and _adjoin(boxes[-1], box):
            boxes[-1] |= box
        else:
            boxes.append(box)
    boxes = [
        box for box in boxes if min(box.width, box.height) > _SMALLEST_SIDE and abs(box) > _SMALLEST_AREA
    ]
    words = [word[:4] for word in page.get_text("words")] if boxes else []
    return [box for box in boxes[:_MOST] if _covered(tuple(box), words) < _COVERED * abs(box)]


def _adjoin(one: Any, other: Any) -> bool:
    across = max(abs(one.x0 - other.x0), abs(one.x1 - other.x1))
    return bool(across < 1 and max(one.y0, other.y0) - min(one.y1, other.y1) < 1)


def _covered(box: tuple[float, ...], words: list[tuple[float, ...]]) -> float:
    left, top, right, bottom = box
    return sum(
        (x1 - x0) * (y1 - y0)
        for x0, y0, x1, y1 in words
        if left < x0 < right and top < (y0 + y1) / 2 < bottom
    )


def is_scan(page: Any, box: Any) -> bool:
    """Large, and mostly paper. OCR takes seconds, which a photograph would not repay."""
    if abs(box) < _SCAN * abs(page.rect):
        return False
    zoom = 60 / max(box.width, box.height)
    shades = page.get_pixmap(
        matrix=pymupdf.Matrix(zoom, zoom), colorspace=pymupdf.csGRAY, clip=box * page.rotation_matrix
    ).samples
    return bool(shades.translate(_LIGHT).count(1) > 0.6 * len(shades))
