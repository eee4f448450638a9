"""This module gives each session a title that says what it was about, and that no neighbour of it has."""

import os
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

from ..base.text import common_start, count, one_line
from ..text.terms import SMALL_TALK, STOP

LENGTH = 80
_ALIKE = 16  # titles that share this many characters look the same at a glance
_KEPT = 32  # characters of a title that stay before whatever tells it apart
_TURNS = 20  # how far into a session a request is looked for
_READ = 1000  # characters of each question
_LARGEST_GROUP = 50  # more sessions that start alike are a script's, and only their times tell them apart
_OPENERS = ("hi", "hey", "hello", "ping", "test", "help", "ok", "yes", "go", "continue", "proceed", "commit")
_GIVEN = """coalesce(
    (SELECT title FROM titles WHERE titles.runner = sessions.runner AND titles.id = sessions.id),
    (SELECT title FROM segments WHERE session = row AND title != '' ORDER BY name DESC), '')"""

# Each pattern comes after a sign without which it cannot match, since most questions need none of them.
_MARKUP = (
    ("<", r"(?s)<([a-z]+[-_][\w-]+)(?: [^<>]*)?>.*?(?:</\1>|$)(?=.*\w)", " "),
    ("<", r"(?s)<([A-Za-z][\w:-]*)(?: [^<>]*)?>(?=.*</\1>)|</[A-Za-z][\w:-]*>|<br ?/?>|<!--.*?-->", " "),
    ("<", r"^\s*<[A-Za-z][\w:-]*(?: [^<>]*)?>|<[a-z]+[-_][\w-]+(?: [^<>]*)?>", " "),
    ("[", r"(?i)\[(?:image|pasted (?:text|content)|attachment|request interrupted)\b[^\[\]]*\]", " "),
    ("](", r"!?\[([^\[\]]*)\]\([^()\s]*\)", r"\1"),
    ("```", r"(?s)```.*?(?:```|$)(?=.*\w)|```[\w+-]*", " "),
    ("\\\n", r"\\\n", "\n"),
    ("", r"(?m)^[ \t]*(?:(?:#{1,6}|>+|[-*+](?: \[[ xX]\])?)[ \t]+)+|^[-=*_ ]{3,}$", ""),
    ("*", r"(?<![\w*/])(\*{1,3})(?=[^\s*./])([^*\n]+)(?<=\S)\1(?![\w*])", r"\2"),
    ("_", r"(?<!\w)(_{1,2})(?=[^\s_])([^_\n]* [^_\n]*)(?<=\S)\1(?!\w)", r"\2"),
    ("~~", r"~~([^~\n]+)~~", r"\1"),
    ("`", r"`+", ""),
    ("/", r"(?<![^\s(\"'=])@?(?:~|file://)?(?=[^\s]{25})(?:/[\w.@+-]+){2,}/(?=[\w.])", ""),
    (":\\", r"\b[A-Za-z]:(?:\\[\w.@+-]+){2,}\\(?=[\w.])", ""),
)
_PLEASANTRIES = (
    r"(?i)(?:(?:(?:hey|hi|hello)(?: (?:claude|codex|gemini|there))?|ok(?:ay)?|alright|well|oh|so|please"
    r"|(?:can|could|would) you(?: help me)?|i(?:'d| would) like (?:you to|your help with)"
    r"|i (?:want|need) you to)[,!.]? +)+"
)
_FOLDERS = r"(?<![^\s(])@?(?:[\w.-]+/)+(?=[\w-]+\.[A-Za-z]{1,5}\b)|(?<!\S)@(?=[\w-]+\.\w)"
_NO_REQUEST = (
    r"(?i)[\W_]*|/[\w:.-]+|/(?:model?|effort|theme|resume|clear|login|config|permissions) \S+|warm ?up\W*"
    r"|(?:new|child) session(?: - \d.*)?|untitled|new (?:chat|conversation)"
)


def retitle(index: sqlite3.Connection, row: int) -> None:
    sql = f"SELECT kind, runner, subject, {_GIVEN} FROM sessions WHERE row = ?"
    found = index.execute(sql, (row,)).fetchone()
    if not found:
        return
    kind, runner, before, subject = found
    # The name of a canvas or of a memory file is the user's own.
    if not subject or (kind != "memory" and runner != "canvas"):
        given = plain(subject[:_READ])
        subject = one_line(given, 2 * LENGTH) if _is_request(given) else _subject(index, row) or given
    if subject != before:
        index.execute("UPDATE sessions SET subject = ?1, title = ?1 WHERE row = ?2", (subject, row))


def tell_apart(index: sqlite3.Connection) -> None:
    """It changes the titles of those sessions of one project that start alike."""
    for (row,) in index.execute("SELECT row FROM sessions WHERE subject IS NULL").fetchall():
        retitle(index, row)
    groups: dict[tuple[str, str], dict[int, str]] = {}
    titles: dict[int, str] = {}
    for row, project, subject, title in index.execute(
        "SELECT row, project, subject, title FROM sessions WHERE kind = 'conversation' AND runner != 'canvas'"
    ):
        groups.setdefault((project, subject[:_ALIKE].casefold()), {})[row] = subject
        titles[row] = title
    for subjects in groups.values():
        for row, title in (_distinct(index, subjects) if len(subjects) > 1 else subjects).items():
            if title != titles[row]:
                index.execute("UPDATE sessions SET title = ? WHERE row = ?", (title, row))


def plain(text: str) -> str:
    """It gives the text on one line, without Markdown, tags, placeholders and the folders of long paths."""
    for sign, pattern, replacement in _MARKUP:
        if sign in text:
            text = re.sub(pattern, replacement, text)
    return " ".join(text.split())


def headline(text: str) -> str:
    """It gives the start of a message on one line, without greetings and the folders of files."""
    return _shortened(plain(text[:_READ]))


def _subject(index: sqlite3.Connection, row: int) -> str:
    first = vague = ""
    for turn, question in _questions(index, row):
        first = first or question
        if not _is_request(question):
            continue
        if not _is_vague(question):
            return _fitted(question, LENGTH)
        # "Please fix these" says little, but what was then done says the rest.
        if work := _work(index, row, turn):
            return _joined(question, work)
        vague = vague or question
    return _cut(_work(index, row), LENGTH) or _fitted(vague or _first_answer(index, row) or first, LENGTH)


def _questions(index: sqlite3.Connection, row: int) -> Iterator[tuple[int, str]]:
    """A fork's own turns come before those that it copied."""
    sql = "SELECT row FROM turns WHERE session = ? ORDER BY copy, number LIMIT ?"
    for (turn,) in index.execute(sql, (row, _TURNS)).fetchall():
        sql = "SELECT substr(question || material, 1, ?) FROM texts WHERE turn = ?"
        yield turn, plain(index.execute(sql, (_READ, turn)).fetchone()[0])


def _first_answer(index: sqlite3.Connection, row: int) -> str:
    sql = """SELECT substr(answer, account + 1, ?) FROM turns JOIN texts ON turn = row
        WHERE session = ? AND answer != '' ORDER BY copy, number LIMIT 1"""
    return plain((index.execute(sql, (_READ, row)).fetchone() or ("",))[0])


def is_subject(text: str) -> bool:
    """Whether a message could be understood by itself, as a command or "fix these" cannot."""
    return _is_request(text := plain(text[:_READ])) and not _is_vague(text)


def _is_request(text: str) -> bool:
    return not re.fullmatch(_NO_REQUEST, text)


def _is_vague(text: str) -> bool:
    words = re.findall(r"\w+", text.lower())
    if len(words) == 1:
        return words[0] in _OPENERS
    return all(word in STOP or word in SMALL_TALK or word in ("s", "t", "claude") for word in words)


def _work(index: sqlite3.Connection, row: int, turn: int | None = None) -> str:
    """The subject of the first commit, or else the files that were changed, in a session or in one turn."""
    within = "session = ? AND NOT copy AND turns.row = ifnull(?, turns.row)"
    sql = f"""SELECT text FROM turns CROSS JOIN events ON turn = row
        WHERE {within} AND kind = 'commit' AND text != '' ORDER BY number, call LIMIT 1"""
    if commit := index.execute(sql, (row, turn)).fetchone():
        return plain(commit[0][:_READ])
    sql = f"""SELECT path FROM turns CROSS JOIN touches ON turn = turns.row JOIN files ON files.row = file
        WHERE {within} AND ok AND kind NOT IN ('read', 'fetch') GROUP BY file ORDER BY count(*) DESC, path"""
    names = [os.path.basename(path) for (path,) in index.execute(sql, (row, turn))]
    if len(names) > 2:
        return f"Changed {names[0]} and {count(len(names) - 1, 'other file')}"
    return f"Changed {' and '.join(names)}" if names else ""


def _distinct(index: sqlite3.Connection, subjects: dict[int, str]) -> dict[int, str]:
    """Each session gets the first detail that none of the others has."""
    titles: dict[int, str] = {}
    if len(subjects) <= _LARGEST_GROUP:
        titles = _by_wording(index, subjects)
        for detail_of in (partial(_work, index), partial(_next_request, index)):
            joined = {
                row: _joined(subject, detail)
                for row, subject in subjects.items()
                if row not in titles and (detail := detail_of(row))
            }
            titles |= _unique(joined, titles)
    for detail in ("replace(substr(started, 1, 16), 'T', ' ')", "substr(id, -8)", "runner || ':' || id"):
        sql = f"SELECT {detail} FROM sessions WHERE row = ?"
        joined = {
            row: _joined(subject, fact)
            for row, subject in subjects.items()
            if row not in titles and (fact := index.execute(sql, (row,)).fetchone()[0])
        }
        titles |= _unique(joined, titles)
    return subjects | titles


def _by_wording(index: sqlite3.Connection, subjects: dict[int, str]) -> dict[int, str]:
    """It leaves out the middle of what they share, so that the words that differ come into sight."""
    texts = {}
    for row, subject in subjects.items():
        whole = (_shortened(text) for _, text in _questions(index, row)) if subject.endswith("…") else ()
        texts[row] = next((text for text in whole if text.startswith(subject[:-1])), subject)
    titles = {}
    for row, text in _unique(texts, {}).items():
        twin = max(
            (other for other in texts if other != row),
            key=lambda other: len(common_start(text, texts[other])),
        )
        shared = common_start(text, texts[twin])
        rest = text[shared.rfind(" ") + 1 if " " in shared else len(shared) :]
        sentence = text.partition(". ")[0]
        if len(shared) >= LENGTH // 2 and len(text) > LENGTH * 3 // 4:
            titles[row] = _cut(f"{_cut(text, _KEPT)} {rest}", LENGTH)
        elif _is_filled_in(text, texts[twin]) and len(shared) < len(sentence) and (work := _work(index, row)):
            titles[row] = _joined(sentence, work)
        else:
            titles[row] = subjects[row]
    return _unique(titles, {})


def _is_filled_in(text: str, other: str) -> bool:
    """Whether two long requests are one form with a few words changed, which says little about either."""
    words = text.split()
    return len(text) > LENGTH and 4 * sum(map(str.__eq__, words, other.split())) > 3 * len(words)


def _next_request(index: sqlite3.Connection, row: int) -> str:
    requests = (text for _, text in _questions(index, row) if _is_request(text) and not _is_vague(text))
    return _shortened(next(islice(requests, 1, None), ""))


def _unique(titles: dict[int, str], taken: dict[int, str]) -> dict[int, str]:
    times = Counter(title.casefold() for title in (*titles.values(), *taken.values()))
    return {row: title for row, title in titles.items() if times[title.casefold()] == 1}


def _joined(subject: str, detail: str) -> str:
    start = _cut(subject, max(_KEPT, LENGTH - len(detail) - 4))
    return f"{start} · {_cut(detail, LENGTH - len(start) - 3)}" if start else _cut(detail, LENGTH)


def _fitted(text: str, length: int) -> str:
    return text if len(text) <= length else _cut(_shortened(text), length)


def _shortened(text: str) -> str:
    """Where room is short, greetings and the folders of files go first."""
    if (opening := re.match(_PLEASANTRIES, text)) and opening.end() < len(text):
        word, gap, rest = text[opening.end() :].partition(" ")
        is_prose = word.replace("'", "").isalpha() and word.islower()
        text = (word.capitalize() if is_prose else word) + gap + rest
    return re.sub(_FOLDERS, "", text) if "/" in text or "@" in text else text


def _cut(text: str, length: int) -> str:
    """It cuts between words where it can, since a part of a secret could not be masked later."""
    if len(text) <= length:
        return text
    end = text.rfind(" ", length // 4, length)
    return text[: end if end > 0 else length - 1].rstrip(" ,;:.…") + "…"
