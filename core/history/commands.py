"""This reads a shell command as far as its text allows, without running it."""

import re
from functools import lru_cache
from typing import NamedTuple

TOKENS = re.compile(
    r"""\#[^\n]*|(\d*(?:<<|&>>?|>[>&|]?|<&?)|&&|\|\||[|;&\n()])"""
    r"""|((?:[^\s'"`\\|;&<>()]++|'[^']*'|"(?:[^"\\]|\\.)*+"|\\.)++)|(\S)""",
    re.DOTALL,
).findall
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", re.DOTALL)
_IS_QUOTED = re.compile(r"""['"\\]""").search
_ESCAPED = re.compile(r'\\(["\\$`])')
_DOCUMENT = re.compile(
    r"""(?<!<)<<-?[ \t]*\\?(['"]?)([A-Za-z_]\w*)\1([^\n]*+)(?:\n(.*?)(?:^[ \t]*\2(?=\)|$)|\Z))?""",
    re.DOTALL | re.MULTILINE,
)
_PLACE = re.compile(r"\0(\d+)\0")
_ASSIGNS = re.compile(r"\w+=").match
_HINTS = ("commit", "cherry-pick", "revert", "rebase", "merge", "git ci")
_LONGEST = 50_000  # characters
_WRAPPERS = frozenset({"time", "env", "sudo", "exec", "nice", "{", "}", "then", "do", "else"})
_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_FILTERS = frozenset({"head", "tail", "grep", "egrep", "rg", "tee", "cat", "less", "sed", "awk", "cut"})
_FILTERS |= {"sort", "uniq", "wc", "tr"}
_ASIDES = frozenset({"cd", "pushd", "popd", "echo", "true", "set"})
# These exit with 1 to say "no", which is an answer and not a failure.
_PROBES = frozenset({"grep", "egrep", "fgrep", "rg", "ag", "pgrep", "pkill", "which", "test", "[", "[["})
_PROBES |= {"diff", "cmp", "lsof", "type", "command"}


class Part(NamedTuple):
    """One simple command, without its redirections."""

    words: tuple[str, ...]
    then: str  # the operator after it; empty at the end
    input: str = ""  # its here-document

    @property
    def program(self) -> str:
        return next((word for word in self.words if not _ASSIGNS(word)), "").rpartition("/")[2]


def unquoted(word: str) -> str:
    if not _IS_QUOTED(word):
        return word
    return _QUOTED.sub(lambda found: found[1] or found[3] or _ESCAPED.sub(r"\1", found[2] or ""), word)


@lru_cache(maxsize=256)  # an agent runs the same few commands again and again
def parts_of(command: str) -> tuple[Part, ...]:
    """A word that is made of a here-document, as `"$(cat <<EOF …)"` is, becomes that document's text."""
    documents: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        documents.append(found[4] or "")
        return f"< \0{len(documents) - 1}\0{found[3]}"

    text = _DOCUMENT.sub(set_aside, command[:_LONGEST].replace("\0", "")).replace("\\\n", " ")
    parts: list[Part] = []
    words: list[str] = []
    redirected, given = False, ""
    for operator, word, _ in [*TOKENS(text), (";", "", "")]:
        if word:
            place = _PLACE.search(word) if documents else None
            if redirected:
                given = documents[int(place[1])] if place else given
            elif words or word not in _WRAPPERS:
                words.append(documents[int(place[1])] if place else unquoted(word))
            redirected = False
        elif "<" in operator or ">" in operator:
            redirected = True
        elif operator and operator not in "()" and words:
            parts.append(Part(tuple(words[2:] if words[0] == "timeout" else words), operator, given))
            words, given = [], ""
    if len(parts) == 1 and parts[0].program in _SHELLS and parts[0].words[1:-1] in (("-c",), ("-lc",)):
        return parts_of(parts[0].words[-1])
    return (*parts[:-1], parts[-1]._replace(then="")) if parts else ()


def essence(command: str) -> tuple[Part, ...]:
    """It leaves out changes of folder, echoes, and the filters that only trim what is printed."""
    kept, piped = [], False
    for part in parts_of(command):
        if part.program not in _ASIDES and not (piped and part.program in _FILTERS):
            kept.append(part._replace(then=""))
        piped = part.then == "|"
    return tuple(kept)


def hides_status(command: str) -> bool:
    """After a pipe, a `;` or an `||`, the exit status is that of whatever came last."""
    parts = parts_of(command)
    ignored = ("&&", "", "|") if "pipefail" in command else ("&&", "")
    return any(part.then not in ignored and part.program not in _ASIDES for part in parts)


def only_asks(command: str) -> bool:
    """It ends in a search or a test."""
    parts = parts_of(command)
    return bool(parts) and (parts[-1].program in _PROBES or parts[-1].words[:2] == ("git", "grep"))


def may_commit(command: str) -> bool:
    """This is a quick test, which errs on the side of yes."""
    return "commit" in command or ("git" in command and any(hint in command for hint in _HINTS))
