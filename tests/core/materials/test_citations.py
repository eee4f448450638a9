import pytest

from thoughtdag.core.graph.blobs import keep
from thoughtdag.core.graph.canvas import Canvas, Change
from thoughtdag.core.graph.model import Attachment, Node, Version
from thoughtdag.core.materials.citations import places_of, unsent_pages


def answered(answer):
    change = Change("")
    files = tuple(
        Attachment(name, name, "application/pdf", keep(change.blobs, text), 9)
        for name, text in [("lease.pdf", "(p.1)\nRent\n\n(p.7)\nNotice"), ("bill 2024.pdf", "(p.1)\nTotal")]
    )
    change.put(Node("q", (Version("When?", answer),), attachments=files))
    return Canvas().apply(change)


@pytest.mark.parametrize(
    ("answer", "unsent"),
    [
        ("In May (p.7), or June (p.8).", [8]),
        ("In May (lease.pdf, p.7).", []),
        ("In May (bill 2024.pdf, p.7).", [7]),
        ("In May (p.7 of Bill 2024).", [7]),
        ("See (p.7) of bill 2024.pdf.", [7]),
        ("**bill 2024.pdf** says May (p.7), and lease.pdf agrees (p.1).", [7]),
        ("bill 2024.pdf is silent (p.1), but the lease (p.7) says May.", []),
        ("bill 2024.pdf is silent.\n\nIt is May (p.7).", []),
        ("As is known (Smith 2020, p.99).", []),
    ],
)
def test_a_page_is_checked_against_the_document_that_it_is_cited_from(answer, unsent):
    assert unsent_pages(answered(answer), "q") == unsent


def test_a_citation_leads_to_the_document_that_it_names():
    assert len(places_of(answered("So (p.1)."), "q", 1)) == 2
    assert [each.attachment for each in places_of(answered("So (lease.pdf p.1)."), "q", 1)] == ["lease.pdf"]
