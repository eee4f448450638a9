"""This module finds the days that a question names, so that recall can favour turns from then."""

import re
from calendar import monthrange
from datetime import date, timedelta
from typing import NamedTuple

MONTHS = "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_FORMS = (
    rf"\b{_YEAR}[-/](?P<month>\d\d)(?:[-/](?P<day>\d\d))?\b",
    rf"(?:{_YEAR} ?年 ?)?(?P<month>\d\d?) ?月(?: ?(?P<day>\d\d?) ?[日号])?",
    rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR}\b)?",
    rf"\b{_MONTH} {_DAY}(?:,? ?{_YEAR}\b)?",
    rf"\b{_MONTH},? (?:of )?{_YEAR}\b",
    rf"\b(?:in|during|of|last|since|early|late|mid)[ -]{_MONTH}",
    rf"\b(?:in|during|of) {_YEAR}\b",
)
# From how many days ago, to how many.
_RELATIVE = {
    r"\byesterday\b|昨天": (1, 1),
    r"\blast week\b|上周": (13, 1),
    r"\bthis week\b|这周|本周": (6, 0),
    r"\blast month\b|上个月": (60, 1),
}
# Every form has one of these. Compiling the forms takes longer than all the rest of a short search.
_HINT = r"\d|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|yesterday|week|month|天|周|月"
_AFTERMATH = 10  # days in which something is still talked of as recent


class Span(NamedTuple):
    first: date
    last: date
    yearly: bool = False  # no year was given

    def nearness(self, day: date) -> float:
        """1 within it. Less a little later, and on the day before, which may be another time zone's."""
        if self.yearly:
            day = date(self.first.year, day.month, day.day)
        if day < self.first:
            return 0.5 if (self.first - day).days == 1 else 0
        late = (day - self.last).days
        return 1 if late <= 0 else max(0, 0.7 * (1 - late / _AFTERMATH))


def named(question: str, today: date) -> tuple[list[Span], str]:
    """The spans, and the question without them."""
    if not re.search(_HINT, question, re.IGNORECASE):
        return [], question
    spans = []

    def take(found: re.Match[str]) -> str:
        year, month, day = map(found.groupdict().get, ("year", "month", "day"))
        number = 0 if not month else int(month) if month.isdigit() else MONTHS.index(month[:3].title()) + 1
        try:
            first = date(int(year or 2000), number if month else 1, int(day or 1))  # 2000 has a leap day
        except ValueError:
            return found[0]
        end = date(first.year, number or 12, monthrange(first.year, number or 12)[1])
        spans.append(Span(first, first if day else end, not year))
        return " "

    for form in _FORMS:
        question = re.sub(form, take, question, flags=re.IGNORECASE)
    for form, (first, last) in _RELATIVE.items():
        question, count = re.subn(form, " ", question, flags=re.IGNORECASE)
        if count:
            spans.append(Span(today - timedelta(first), today - timedelta(last)))
    return spans, question


def day_of(time: str) -> date | None:
    try:
        return date.fromisoformat(time[:10])
    except ValueError:
        return None


def spelled(time: str) -> str:
    """Spells a date in fewer tokens than ISO 8601 takes."""
    day = day_of(time)
    return f"{day.day} {MONTHS[day.month - 1]} {day.year}" if day else ""
