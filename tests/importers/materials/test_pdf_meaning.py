"""What a person sees on a page arrives with the same meaning, or leaves a mark."""

import re
import shutil
import unicodedata
from collections import Counter

import pymupdf
import pytest

from tests.shared import SHARED, needs_shared
from thoughtdag.importers.materials import pdf_pages

from .samples import PROSE, pdf, picture

MARK = "[Not read: a picture]"
LEDGER = [
    ["Day", "Cargo", "Loaded", "Landed", "Aboard"],
    ["Mon", "Salt", "7", "", "1,300"],
    ["Tue", "Timber", "", "2,100", "34"],
    ["Wed", "", "40", "", ""],
]


def pages(data):
    return [text for _, text, _ in list(pdf_pages.read(data, "a.pdf", "", "", 60))[1:]]


def read(draw):
    return pages(pdf(draw))[0]


def table(rows, align=0.0, step=14, by_column=False, ruled=False, heading=None):
    """`align` is 0 for cells that are set left and 1 for right, and `heading` is that of the first row."""

    def draw(page):
        cells = [(x, y, text) for y, row in enumerate(rows) for x, text in enumerate(row)]
        for x, y, text in sorted(cells) if by_column else cells:
            share = heading if y == 0 and heading is not None else align
            left = 50 + 100 * x + share * (80 - pymupdf.get_text_length(text, fontsize=10))
            page.insert_text((left, 100 + step * y), text, fontsize=10)
            if ruled:
                page.draw_rect((45 + 100 * x, 89 + step * y, 145 + 100 * x, 89 + step * (y + 1)))

    return draw


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"step": 30},
        {"step": 45},
        {"align": 1},
        {"align": 0.5, "ruled": True},
        {"align": 1, "heading": 0},
        {"heading": 0.5},
        {"by_column": True},
        {"by_column": True, "align": 1, "step": 22},
    ],
    ids=str,
)
def test_a_value_stays_under_its_heading(variant):
    lines = [line for line in read(table(LEDGER, **variant)).split("\n") if line]
    assert lines == [" | ".join(row).rstrip(" |") for row in LEDGER]


def test_rows_that_start_with_an_empty_cell_or_hold_one_value():
    rows = [["Ship", "Quay", "Tons"], ["", "East", "4"], ["", "", "9"], ["Tern", "", "2"]]
    assert read(table(rows, step=20)).split("\n") == ["| " + " | ".join(row) for row in rows]


def test_a_table_goes_on_after_a_subheading():
    rows = [*LEDGER[:2], ["Second week"], *LEDGER[2:]]
    assert "Tue | Timber |  | 2,100 | 34" in read(table(rows, step=20))


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("colon", [":", ""])
@pytest.mark.parametrize("size", [3, 14])
def test_a_label_stays_beside_its_value(by_column, colon, size):
    rows = [[f"Name of ship {n}{colon}", f"Northern Star {n}"] for n in range(size)]
    assert read(table(rows, by_column=by_column)).split("\n") == [" | ".join(row) for row in rows]


def test_the_fields_and_comments_of_a_form():
    def draw(page):
        kinds = (pymupdf.PDF_WIDGET_TYPE_TEXT, *[pymupdf.PDF_WIDGET_TYPE_CHECKBOX] * 2)
        for at, (label, value) in enumerate([("Ship:", "Tern"), ("Pilot:", True), ("Tug:", False)]):
            page.insert_text((72, 100 + 20 * at), label, fontsize=10)
            field = pymupdf.Widget()
            field.field_name, field.field_type, field.field_value = label, kinds[at], value
            field.rect, field.text_fontsize = (
                pymupdf.Rect(160, 90 + 20 * at, 174 if at else 260, 104 + 20 * at),
                10,
            )
            page.add_widget(field)
        page.add_text_annot((72, 200), "Ask the master.")

    assert read(draw) == "Ship: | Tern\nPilot: | [x]\nTug: | [ ]\n\n[Comment: Ask the master.]"


@pytest.mark.parametrize(
    ("text", "direction"),
    [
        ("הספינה הגיעה בשנת 1987 לנמל", "rtl"),
        ("המחיר הוא 1,250.50 שקלים (כולל מס) עבור North Star בלבד.", "rtl"),
        ("رست سفينة عام 1987 في ميناء", "rtl"),
        ("The sign says ברוכים הבאים at the gate of the harbour.", "ltr"),
        (" ".join(f"הספינה מספר {n} הגיעה לנמל" for n in range(8)), "rtl"),
    ],
)
def test_text_from_the_right_is_in_the_order_to_read_it(text, direction):
    html = f'<p dir="{direction}">{text}</p>'
    assert read(lambda page: page.insert_htmlbox((72, 72, 520, 300), html)) == text


def test_a_table_from_the_right_starts_at_its_first_column():
    def draw(page):
        for y, row in enumerate([["שם", "כמות", "מחיר"], ["מלח", "", "40"]]):
            for x, text in enumerate(row):
                page.insert_htmlbox(
                    (400 - 100 * x, 72 + 20 * y, 480 - 100 * x, 95 + 20 * y), f'<p dir="rtl">{text}</p>'
                )

    assert read(draw) == "שם | כמות | מחיר\nמלח |  | 40"


@pytest.mark.parametrize(
    "word",
    ["re-sign", "re-covered", "co-owner", "long-term", "risk-based", "re-|quire", "short-|er", "un-|til"],
)
def test_a_hyphen_that_belongs_to_its_word_stays(word):
    head, tail = word.replace("|", "").split("-")
    text = f"The tenant of the warehouse on the quay is asked to {head}-\n{tail} the lease."
    assert f" {word.replace('-|', '')} " in pages(pdf(text))[0]


def part_scan(page):
    page.set_mediabox(pymupdf.Rect(0, 0, 360, 130))
    page.insert_text((20, 20), "Harbour office")
    page.insert_image((0, 30, 360, 102), stream=picture("The tide turns at seven", dpi=200))
    page.insert_text((20, 120), "Filed in May")


def test_a_scan_on_a_page_of_text_leaves_a_mark_in_its_place(monkeypatch):
    monkeypatch.setattr(pdf_pages, "tesseract", lambda: None)
    _, page = pdf_pages.read(pdf(part_scan), "a.pdf", "", "", 60)
    assert page == ("", f"Harbour office\n\n{MARK}\n\nFiled in May", True)


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
def test_a_scan_on_a_page_of_text_is_read_in_its_place():
    assert read(part_scan).endswith("but for these words]\nThe tide turns at seven\n\nFiled in May")


def test_a_background_and_an_icon_leave_no_mark():
    def draw(page):
        page.insert_image((60, 60, 530, 130), stream=picture(), keep_proportion=False)
        page.insert_image((60, 200, 70, 210), stream=picture(), keep_proportion=False)
        page.insert_textbox((72, 72, 520, 770), PROSE)

    assert read(draw) == PROSE


def share_kept(data):
    """Of the words and numbers in MuPDF's plain text, the share that ours has too."""

    def words(text):
        return Counter(re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", text)))

    kept = total = 0
    for page, text in zip(pymupdf.open(stream=data), pages(data), strict=True):
        plain = page.get_text()
        for head, tail in re.findall(r"(\w+)-\n(\w+)", plain):
            if head + tail in text:
                plain = plain.replace(f"{head}-\n{tail}", head + tail)
        kept += (words(plain) & words(text)).total()
        total += words(plain).total()
    return kept / total


@pytest.mark.parametrize("turn", [0, 90, 180])
@pytest.mark.parametrize("saving", [{}, {"deflate": True, "use_objstms": True, "garbage": 4}], ids=str)
def test_no_word_is_lost_however_a_file_is_turned_or_saved(turn, saving):
    def draw(page):
        table(LEDGER)(page)
        page.insert_textbox((72, 300, 520, 770), PROSE)
        page.set_rotation(turn)

    assert share_kept(pdf(draw, **saving)) == 1


@needs_shared
def test_no_word_of_a_real_file_is_lost():
    shares = {path.name: share_kept(path.read_bytes()) for path in SHARED.glob("data/documents/*.pdf")}
    assert min(shares.values()) >= 0.99, shares
