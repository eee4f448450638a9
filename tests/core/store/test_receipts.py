import pytest

from tests.graphs import build, receipt
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.store import receipts


def test_a_receipt_comes_back_with_the_bytes_that_were_sent():
    digest, blobs = receipts.pack(receipt(3), {}.get)
    unpacked = receipts.unpack(blobs, digest)
    assert unpacked == receipt(3)
    assert receipts.hash_body(unpacked.request) == unpacked.hash
    assert unpacked.settings == {"stream": True}


def test_each_turn_of_a_chain_adds_the_same_few_blobs():
    stored, added = {}, set()
    for length in range(1, 60):
        digest, blobs = receipts.pack(receipt(length), stored.get)
        stored |= blobs
        added.add(len(blobs))
    assert added == {7}
    assert receipts.unpack(stored, digest) == receipt(59)


def test_a_receipt_that_is_absent_or_damaged():
    digest, blobs = receipts.pack(receipt(1), {}.get)
    canvas = build("a b c", b={"receipt": digest}, c={"receipt": "0" * 64})
    canvas.blobs.update({key: "[]" if text.startswith('{"role') else text for key, text in blobs.items()})
    for id, number, message in (
        ("a", None, "no receipt"),
        ("a", 2, "no version 2"),
        ("b", None, "damaged"),
        ("c", None, "missing"),
    ):
        with pytest.raises(Problem, match=message):
            receipts.receipt_of(canvas.blobs, canvas.nodes[id], number)
