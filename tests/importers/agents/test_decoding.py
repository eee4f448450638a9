import pytest
from msgspec import Struct

from thoughtdag.importers.agents.typed_json import LenientRecords


class Part(Struct):
    text: str = ""


class Record(Struct):
    parent: str | None = ""
    count: int = 0
    parts: tuple[Part, ...] = ()


RECORDS = LenientRecords(Record)


def test_a_field_of_another_type_costs_that_field_alone():
    line = b'{"parent": "a", "count": "many", "parts": [{"text": 1}, 7, {"text": "kept"}]}'
    assert RECORDS.decode(line) == Record("a", 0, (Part(), Part("kept")))


def test_a_null_that_fits_is_kept_beside_a_field_that_does_not():
    assert RECORDS.decode(b'{"parent": null, "count": null}') == Record(None)


def test_broken_text_beside_a_field_of_another_type():
    record = RECORDS.decode(b'{"parent": "a\\ud800\xff", "count": []}')
    assert record.parent.encode().startswith(b"a")


@pytest.mark.parametrize("line", [b"", b"{", b"[]", b"null", b'"text"', b"[" * 100_000], ids=len)
def test_what_is_no_record_is_refused(line):
    with pytest.raises(ValueError):
        RECORDS.decode(line)
    assert RECORDS.decode_or(line, Record("default")).parent == "default"
