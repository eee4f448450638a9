"""This module tells a secret that is assigned to a name from code that only speaks of one.

The name says how likely a secret is, and the value whether it is a literal. `DB_PASSWORD=abc` is one, while
`next_token = tokens[i]` and `password: CharField` are code, which a model needs to see as it was written.
"""

import re

MASK = "[masked]"
WORD = r"(?:[^\s\"'`\\]|\\(?![\\nrt\"']))"
PLACEHOLDER = (
    r"\$[A-Z_][A-Z\d_]*|\$[a-z_]+|\$[{(].*|\{\{.*|(?:\{[\w.]*\}:?)+|<[\w -]*>?|%\w+%|[*.…x_$-]*"
    r"|(?:%s:?)+|your[\w -]*|(?:~|\.\.?|/Users)/[\w./-]*|/[a-z\d_./-]*|[a-z_-]{1,12}(?:\.\.\.|…)"
)
DESCRIPTION = (
    r"(?i)\w+(?:ed|ing|ly)|wrong|(?:in)?correct|(?:in)?valid|weak|strong|long|short|empty|blank|safe|too"
    r"|the|an?|in|on|at|not|no|now|still|also|just|never|always|very|so|set|sent|kept|fine|ok|what|that"
    r"|flags?|options?|arguments?|or|and|is|to|for|with|if|when"
)
NAME_WORDS = ("pass", "pw", "secret", "token", "credential", "key", "auth", "sig", "pat", "salt")

# How much a name gives away. A doubtful one is as often innocent, so its value has to look random too.
NOTHING, DOUBTFUL, LIKELY, SECRET, PASSWORD = range(5)

_ACCOUNTS = "db|smtp|mail|user|admin|root|ftp|redis|mysql|pg|sql|ldap|proxy|auth|login|database"
_PASSWORD = rf"pass(?:word|wd|phrase|code)|(?:{_ACCOUNTS})_?(?:pass|pwd?)"
_SECRET = (
    r"secret|(?:api|access|secret|private|auth|signing|encryption|master|license|account|client|subscription)_?key"
    r"|(?:api|access|auth|refresh|bearer|bot|session|oauth)_?token"
)
_LIKELY = r"token|credentials?|app_?key|(?<![a-z])(?:pass|pwd?)"
_DOUBTFUL = r"(?<![a-z])(?:key|auth|sig|signature|pat|salt)"
# After a secret word, these name a fact about the secret.
_ABOUT = (
    r"(?:^|_)(?:file|path|dir|url|uri|endpoint|host|name|id|ids|arn|ref|type|kind|len|length|size|count|limit"
    r"|min|max|ttl|expir\w+|timeout|lifetime|header|prefix|suffix|field|label|prompt|hint|pattern|regex|re"
    r"|format|policy|mode|method|algorithm|version|env|var|enabled|required|error|message|class|backend"
    r"|provider|store|scope|index|param|help|placeholder|title|description|usage|cmd|command|helper)s?(?:_|$)"
)
_NAMED = (
    rf"(?i)(?:{'|'.join(NAME_WORDS)})[\w-]{{0,48}}+"
    r"(?P<link>(?:\\*[\"'`]|\*\*)?\]?(?:: ?\w[\w\[\]| ]{0,24}(?= = \\*[\"']))?"
    r"[ \t]{0,40}(?::=|=>|[:=](?![:=]))(?:\*\*(?= ))?[ \t]{0,40}"
    r"|\\*[\"'], ?(?=\\*[\"'])|[ \t]{1,9})"
)
_NOT_A_VALUE = (
    r"(?i)none|null|nil|undefined|undef|true|false|yes|no|on|off|str|string|bytes|int|bool|boolean|number|any"
    r"|text|required|optional|await|new|lambda|not|self|this|secretstr"
)
# A name, perhaps behind a sigil, that goes on as a call, an index, a member or a count.
_EXPRESSION = (
    r"[*&!~\\@$:+]*[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*"
    r"(?:[?!]?[(\[<{].*|->[{\[].*|\+\+|--|[?!])?"
)
_VARIABLE = (
    r"(?i)(?:pass(?:word|wd)?|pwd?|secret|token|key|value|arg|p|s)_?\d?"
    r"|_*[a-z]+(?:_[a-z]+)+_?\d?|_[a-z]+|![01]"
)
_TYPE = r"[\w.]*[a-zA-Z\d](?:Key|Token|Secret|Password|Type)s?\(?"
_LONGEST_INNOCENT = 200


def level_of(name: str) -> tuple[int, bool]:
    """How much a name gives away, and whether the word that does so is its last."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()
    for level, pattern in (
        (PASSWORD, _PASSWORD),
        (SECRET, _SECRET),
        (LIKELY, _LIKELY),
        (DOUBTFUL, _DOUBTFUL),
    ):
        if found := list(re.finditer(rf"(?:{pattern})(?![a-z])", words)):
            rest = words[found[-1].end() :]
            if re.search(_ABOUT, rest):
                return NOTHING if level == DOUBTFUL else DOUBTFUL, False
            last = bool(re.fullmatch(r"(?:_key)?(?:_base|_value|_data)?_?\d?", rest))
            if level == DOUBTFUL and not (last or name.isupper()):
                return NOTHING, False
            if level == LIKELY and name.isupper() and "_" in name:  # as a variable of the environment is
                return PASSWORD if found[-1][0].startswith("p") else SECRET, last
            return level, last
    return NOTHING, False


def mask_named(text: str) -> str:
    pieces, done = [], 0
    for found in re.finditer(_NAMED, text):
        if found.start() >= done and (span := _secret_after(found, done)):
            pieces += [text[done : span[0]], MASK]
            done = span[1]
    return "".join([*pieces, text[done:]])


def _secret_after(found: re.Match[str], floor: int) -> tuple[int, int] | None:
    text, link, start = found.string, found["link"], found.end()
    lead = text[max(floor, found.start() - 80) : found.start("link")]
    name = re.split(r"\\[nrt]|[^\w-]", lead)[-1]
    lead = lead.removesuffix(name)
    flag = name.startswith("--")
    if link.isspace() and not (flag or (name.isupper() and lead.endswith("ENV "))):
        return None
    if "," in link and not (flag or (name.isupper() and lead.endswith(('("', "('")))):
        return None
    level, last = level_of(name)
    if level == NOTHING or (name == "PASS" and ":" in link):  # which a test runner prints
        return None

    # A value that is passed over is not followed to its end.
    quoted, (first, end) = _value(text, start, start + _LONGEST_INNOCENT)
    value = text[first:end]
    if value == MASK or re.fullmatch(PLACEHOLDER, value) or re.fullmatch(PLACEHOLDER, text[first : end + 3]):
        return None
    if level == DOUBTFUL:
        literal = quoted or not _is_code(value)
        secret = (
            literal and is_random(value, 16) and (name.isupper() or not re.fullmatch(r"[a-f\d-]+", value))
        )
    elif quoted:
        secret = _is_quoted_secret(name, value, level, last)
    elif block := re.compile(r"[|>][+-]?\r?\n( +)(\S.*(?:\n\1.+)*)").match(text, start):
        return block.span(2) if last or name.isupper() else None
    elif flag or link.isspace() or (name.isupper() and link == "=" and not re.search(r"[(,] ?$", lead)):
        secret = _is_literal_secret(value, level, last, link)
    else:
        alone = bool(re.search(r"(?:^|\n|\\n)[ \t\d→+-]*\Z", lead))  # on a line of its own, as a setting is
        phrase = re.compile(r"[a-z]+(?: [a-z]+)+(?=\r?\n|\Z)").match(text, start)
        in_yaml = level == PASSWORD and last and link == ": " and name[:1].islower() and alone and " " in lead
        if phrase and in_yaml and not re.fullmatch(f"{DESCRIPTION}|{_NOT_A_VALUE[4:]}", value):
            return phrase.span()
        ends_line = bool(re.compile(r"[ \t]*(?:\r?\n|\\n|\Z)| +#").match(text, end))
        setting = last and ends_line and _is_setting(text, found.start(), link, alone)
        secret = _is_bare_secret(value, level, last, setting)
    return _value(text, start, len(text))[1] if secret else None


def _value(text: str, start: int, reach: int) -> tuple[bool, tuple[int, int]]:
    """Whether the value at `start` is in quotes, and where it lies."""
    if opening := re.compile(r"[bfr]?(\\{0,7})(\"\"\"|'''|[\"'`])").match(text, start):
        escapes, quote = opening.groups()
        closing = rf"(?<!\\){re.escape(escapes)}(?:\\\\)?{quote}|\Z" + (r"|\r?\n" if len(quote) == 1 else "")
        end = re.compile(closing).search(text, opening.end(), reach)
        return True, (opening.end(), end.start() if end else reach)
    # `&` and `;` end a value only where another field or command follows.
    bare = re.compile(rf"(?:(?![&;](?:[\w ]{{1,30}}=|&)){WORD})*").match(text, start, reach)
    value = bare[0] if bare else ""
    return False, (
        start,
        start
        + len(MASK if value.rstrip(",;.)}]") == MASK[:-1] else re.sub(r"(?:[,;.)}\]]|\):)+$", "", value)),
    )


def _is_quoted_secret(name: str, value: str, level: int, last: bool) -> bool:
    # In `input("Password: ")` the quote closes a string, and a constant may only spell its own name.
    if re.match(r"\s[+%]|\s*$|[)\],;]+(?:\s|$)|\.format", value) or _spelled(value) == _spelled(name):
        return False
    if last and level >= SECRET:
        return level == PASSWORD or len(value) > 5
    return _has_no_meaning(value)


def _is_literal_secret(value: str, level: int, last: bool, link: str) -> bool:
    """After a flag, or a variable of the environment, a bare word is no code."""
    if re.fullmatch(_NOT_A_VALUE, value) or value.startswith(("-", "{", "[", "(")):
        return False
    if link.isspace() and (re.fullmatch("[A-Z_]+", value) or re.fullmatch(DESCRIPTION, value)):
        return False  # `--token TOKEN` and `the --token flag` are about the option
    if value.isdigit():
        return len(value) > (3 if level == PASSWORD and last else 7)
    if re.match(r"\w+://|\d+(?:\.\d+)?[a-z]{0,3}$|(?:os\.|process\.env|getenv)", value):
        return False
    return len(value) > (3 if level == PASSWORD else 5)


def _is_setting(text: str, at: int, link: str, alone: bool) -> bool:
    """Whether values need no quotes here, as in YAML, properties, or INI under a section."""
    if link.strip() == ":" or "**" in link:
        return True
    if link == "=":
        return alone and not text[max(0, text.rfind("\n", max(0, at - 200), at)) :].startswith(
            ("\n ", "\n\t")
        )
    return alone and bool(re.search(r"(?m)^\[[\w .:-]+\]\r?$", text[max(0, at - 1000) : at]))


def _is_bare_secret(value: str, level: int, last: bool, setting: bool) -> bool:
    """Without quotes a value may as well be code, a type or the next word of a sentence."""
    if re.fullmatch(_NOT_A_VALUE, value) or value.startswith(("-", "{", "[", "(")) or _is_code(value):
        return False
    if level < PASSWORD or not last:
        return _has_no_meaning(value)
    if value.isalpha() and not is_random(value, 8):
        is_type = bool(re.search("[a-z][A-Z]", value))
        return setting and not is_type and len(value) > 3 and not re.fullmatch(DESCRIPTION, value)
    return len(value) > 3


def _is_code(value: str) -> bool:
    if re.fullmatch(_VARIABLE, value) or re.fullmatch(_TYPE, value):
        return True
    if not re.fullmatch(_EXPRESSION, value) or re.fullmatch(r"\w+[?!]?", value):
        return False
    # Some tokens have dots in them, and a generated password may start like an expression.
    return not is_random(max(re.findall(r"\w+", value), key=len, default=""), 10)


def _has_no_meaning(value: str) -> bool:
    """Tells whether the value looks like none of a word, a number, a version or a name."""
    if re.search(r"\s|://|\\", value) or re.fullmatch(
        r"[\d._-]{1,15}|0x[\da-fA-F]+|[A-Z\d]+(?:_[A-Z\d]+)+", value
    ):
        return False
    word_and_number = re.fullmatch(r"[A-Za-z-]{4,}[!@#$%&*-]?\d{3,}[!@#$%&*]?|\d{16,}", value)
    return is_random(value, 8) or bool(word_and_number)


def is_random(value: str, shortest: int) -> bool:
    """It changes between capitals, small letters and digits far more often than names and versions do."""
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", value)
    words = re.findall(r"(?<![^\W_])[a-z]{4,}(?![^\W_])", value)
    letters = sum(map(len, runs))
    if letters < shortest or " " in value or len(words) > 1 or len(runs) < 3:
        return False
    if re.search(r"\w-\w.*\]|\}.*[{(\[,]|^[A-Za-z]*(?:_[A-Za-z]*)+$", value):  # a pattern, code or a name
        return False
    return letters < (4.6 if re.search(r"\d[A-Za-z].*\d|[A-Za-z]\d+[a-z]", value) else 3.4) * len(runs)


def _spelled(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()
