import pytest

from thoughtdag.core.base.errors import Problem
from thoughtdag.importers.materials.reader import read_bytes

from .samples import archive

OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a", archive({"xl/workbook.xml": ""}), "Excel workbook. Save each sheet as CSV"),
        ("a.docx", archive({"ppt/presentation.xml": ""}), "PowerPoint presentation. Export the slides"),
        ("a", archive({"mimetype": "application/epub+zip"}), "EPUB book. Convert it"),
        ("a", archive({"mimetype": "application/vnd.oasis.opendocument.spreadsheet"}), "workbook. Save"),
        ("a.key", archive({"Index/Document.iwa": ""}), "Keynote presentation"),
        ("a", OLD_OFFICE + "Workbook\0".encode("utf-16-le"), "Excel workbook"),
        ("a.PPT", OLD_OFFICE, "PowerPoint presentation"),
        ("a", bytes(60) + b"BOOKMOBI" + bytes(9), "Kindle"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_workbook_slides_or_a_book_is_refused_by_its_own_name(name, data, message):
    with pytest.raises(Problem, match=message):
        read_bytes(data, name)
