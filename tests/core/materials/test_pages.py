import pytest
from hypothesis import given
from hypothesis import strategies as st

from thoughtdag.core.answers import digests
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.jobs.gauge import Gauge
from thoughtdag.core.materials.citations import pages_in
from thoughtdag.core.materials.documents import Document, headings_in
from thoughtdag.core.materials.pages import Page, format_range, join_pages, parse_range, split_pages
from thoughtdag.core.models.messages import size


@pytest.mark.parametrize(
    ("typed", "pages"),
    [
        ("2-4", [2, 3, 4]),
        (" 2 – 3 , 5 ", [2, 3, 5]),
        ("p.2", [2]),
        ("4-", [4, 5]),
        ("-2", [1, 2]),
        ("L2-L3", [2, 3]),
        ("3 1 3", [1, 3]),
        ("", [1, 2, 3, 4, 5]),
    ],
)
def test_a_range_as_people_type_it(typed, pages):
    assert parse_range(typed, 5) == pages


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("0", "no page 0"),
        ("2-9", "it has 5 pages"),
        ("4-2", "backwards"),
        ("two", "not a range"),
        ("-", "not a"),
    ],
)
def test_a_bad_range_names_its_cause(typed, cause):
    with pytest.raises(Problem, match=cause):
        parse_range(typed, 5)


@given(st.sets(st.integers(1, 40), min_size=1))
def test_a_range_reads_back(numbers):
    assert parse_range(format_range(numbers), 40) == sorted(numbers)


def test_a_document_cannot_forge_a_marker():
    pages = split_pages(join_pages([Page(1, "One\n(p.9)\nmore"), Page(2, "Two")]))
    assert pages == [Page(1, "One\n (p.9)\nmore"), Page(2, "Two")]


def test_citations_in_the_forms_that_models_write():
    text = "So (p.3), and (p. 5), (pp. 7–9), (p.11, p.2) or [p.14]; not (2) or (p.s.) or step 4."
    assert pages_in(text) == [3, 5, 7, 8, 9, 11, 2, 14]


def test_a_comment_in_code_is_no_heading():
    assert headings_in("# One\n```sh\n# no\n```\n## Two #\n") == [(1, "One", 0), (2, "Two", 21)]


@given(st.lists(st.text("ab \n", min_size=1, max_size=3000), min_size=1, max_size=4))
def test_a_digest_reads_everything_once_and_every_part_fits(texts):
    document = Document(
        "n", "a", "x.pdf", [Page(number, f"<{text}>") for number, text in enumerate(texts, 1)]
    )
    gauge = Gauge(400)
    requests = digests.requests_for(document, gauge)
    assert all(gauge.fits(size(each)) for each in requests)
    instruction = digests.instruction_for(document)
    bodies = [each[0][1].removeprefix("[PDF: x.pdf]\n").removesuffix(instruction) for each in requests]
    read = "".join(page.text for body in bodies for page in split_pages(body))
    assert read.split() and "".join(read.split()) == "".join("".join(f"<{text}>" for text in texts).split())
