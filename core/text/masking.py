"""This module masks keys, tokens and passwords wherever a text goes to a model or an agent.

Mask a text whole and cut it afterwards, since a piece of a secret cannot be recognised.
"""

# Time is linear because a pattern either starts only at the start of the run that it scans, or scans a
# bounded distance, or consumes what it scanned. Patterns stay strings until used, to keep the import cheap.

import re

from .named_secrets import DESCRIPTION, LIKELY, NAME_WORDS, PLACEHOLDER, WORD, is_random, level_of, mask_named
from .named_secrets import MASK as MASK

# Logs hold JSON inside JSON, where a word may start right after the two characters `\n`.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_ARGUMENT = rf"(?:\\*[\"'](?P<quoted>[^\"'\n\\]+)|(?![$<-])(?P<bare>{WORD}+))"
_BREAK = r"(?:\s|\\+[nr])"
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"

_SHAPES = (
    r"sk-(?:ant|proj|or|svcacct|admin)-[\w-]{8}",
    r"sk-(?=[\w-]{0,60}[A-Z\d])[\w-]{0,20}[A-Za-z0-9]{16}",
    r"[sr]k_(?:live|test)_\w{10}",
    r"(?:gh[pousr]|gsk|hf|npm|whsec|r8|ntn|sbp|shpat|do[opr]_v1|lin_api)_[A-Za-z0-9]{20}",
    r"(?:github_pat_|dckr_pat_|glpat-|glrt-|GOCSPX-|pypi-AgE|nvapi-|tvly-|ya29\.|hvs\.)[\w-]{16}",
    r"(?:xai|pplx|csk)-[A-Za-z0-9]{20}",
    r"(?:xox[abeprs]|xapp)-\d[\w-]{8}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[\w-]{20}",
    r"dapi[0-9a-f]{32}",
    r"AGE-SECRET-KEY-1\w{20}",
    r"SG\.[\w-]{16,30}\.[\w-]{16}",
    r"\d{8,10}:AA[\w-]{30}",
    r"eyJ[\w-]{10}[\w-]*(?:\.[\w-]+){0,4}",
)

# What is masked is the group that matched last. Each comes with words that rule it out quickly by
# their absence.
_PATTERNS = (
    (
        ("private key",),
        rf"(-----BEGIN{_KEY_LABEL}(?:(?:(?!-----| = )[\s\S])*-----END{_KEY_LABEL}"
        rf"|(?:{_BREAK}+(?:[A-Za-z0-9+/=]{{16,}}|(?:Proc-Type|DEK-Info): [\w,-]+"
        r"|[A-Za-z0-9+/=]+(?=…|\.\.\.|\Z)))+))",
    ),
    (("",), rf"{_START}((?:{'|'.join(_SHAPES)})[\w-]*)"),
    (("hooks",), r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,})"),
    (
        ("://",),
        r"://[^\s:/@\"'\[]*:(?!(?:[$]\{?[A-Z_]+\}?|[$#]?\{[\w.]*\}|<\w+>|%s|pass(?:word)?)@|\d+[/?])"
        r"((?:(?!://)[^\s\"'])+)@(?=[\w\[])",
    ),
    (("://",), r"://([A-Za-z0-9]{20,})@"),
    (("…",), r"://[\w.-]*:(?!\d*…)([^\s\"'/@…]+)…"),  # cut off before its @
    # A line of .pgpass is a host, a port, a database, a user and a password.
    (
        (":*:", "432:", ":543"),
        r"(?m)(?<![\w.*/:-])[\w.*/-]{1,200}:(?:\*|[56]4\d\d|\d{1,2}432):[\w*.-]+:[\w*.@-]+:([^\s\"]+)$",
    ),
    (("@tcp(",), r"(?<=\w):([^\s:\"']+)@tcp\("),
    (
        ("authorization",),
        r"(?i)authorization\\*[\"']?\]?[ \t]{0,9}[:=,][ \t]{0,9}\\*[\"']?"
        r"(?:(?:bearer|basic|token|apikey|bot|negotiate) ([\w.~+/=:-]{4,})"
        r"|(?:digest|oauth|aws4-hmac-sha256) (\w+=[^\r\n']+)"
        r"|(?=[\w.~+/=-]{0,40}\d)([\w.~+/=-]{12,}))",
    ),
    (("bearer",), r"(?i)\bbearer (?=[\w.~+/=-]{0,40}\d)([\w.~+/=-]{16,})"),
    (
        ("cookie",),
        r"(?i)(?:cookie\\*[\"']?:|--cookie)[ \t]{0,9}\\*[\"']?"
        r"([\w.-]{1,80}=(?:=?\\*\"[\w.%+/=:-]+\\*\"|[^\r\n\"'`\\])+)",
    ),
    (("curl",), rf"\bcurl\b[^\n]{{0,300}}? (?:-u ?|--user[ =])\\*[\"']?[\w.@-]{{0,80}}:(?!\$)({WORD}+)"),
    (("mysql", "mariadb"), rf"\b(?:mysql|mariadb)[^\n|;]{{0,200}}? -p{_ARGUMENT}"),
    (("sshpass", "login"), rf"\b(?:sshpass|(?:docker|podman|az) login)\b[^\n|;]{{0,200}}? -p {_ARGUMENT}"),
    (("redis-cli",), rf"\bredis-cli\b[^\n|;]{{0,200}}? -a {_ARGUMENT}"),
    (
        ("user", "role", "grant"),
        r"(?i:\b(?:user|role|grant)\b[^\n;]{0,200}? (?:identified by|password)) '([^'\n]+)",
    ),
    (("login",), rf"\bmachine \S{{1,200}}\s{{1,9}}login \S{{1,200}}\s{{1,9}}password ({WORD}+)"),
    (("</",), r"(?i)<\w{0,30}(?:password|secret|token|apikey)>(?!\$)([^<\n]+)</"),
)
# The end of a key whose beginning was cut off. It is matched backwards from the closing line.
_BACKWARDS = r"(?:\s|[nr]\\+)+(?:(?![nr]\\)[A-Za-z0-9+/=])"
_KEY_TAIL = rf"{_BACKWARDS}+(?:{_BACKWARDS}{{16,}})*"

_ENV_ENTRY = r"(name\\*\"?: \\*\"?([A-Z\d_]{1,60})\\*\"?,?\s{1,40}\\*\"?value\\*\"?: \\*[\"']?)([^\s\"'\\]+)"
_SAID_WORDS = ("pass", "api key", "secret", "token", "密")
_SAID = (
    r"(?i)(?:\b(?P<owner>my |our )?(?P<name>password|passphrase|passcode|api key|secret|token)"
    r"(?: (?:for|of|to|on) (?:[\w.@-]{1,40} ){0,2}[\w.@-]{1,40})? (?:is|was|to)(?: now| set to)?:? "
    r"|密[码碼钥](?:是|为|：) ?)"
    rf"(?:[\"'`“](?P<quoted>[^\"'`”\n]{{1,200}})[\"'`”]|(?P<bare>(?:(?=[!-~]){WORD})+))"
)


def mask(text: str) -> str:
    """Replaces each secret by `MASK`. Masking the result again changes nothing."""
    lowered = text.lower()
    for words, pattern in _PATTERNS:
        if any(word in lowered for word in words):
            text = re.sub(pattern, _mask_last_group, text, flags=re.ASCII)
    if "private key" in lowered:
        text = _mask_key_tails(text)
    if "value" in lowered:
        text = re.sub(_ENV_ENTRY, _mask_env_entry, text)
    if any(word in lowered for word in NAME_WORDS):
        text = mask_named(text)
    if any(word in lowered for word in _SAID_WORDS):
        text = re.sub(_SAID, _mask_said, text)
    return text


def _mask_last_group(found: re.Match[str]) -> str:
    start, end = found.span(found.lastindex or 0)
    return found.string[found.start() : start] + MASK + found.string[end : found.end()]


def _mask_key_tails(text: str) -> str:
    pieces = re.split(f"(-----END{_KEY_LABEL})", text)
    for place in range(0, len(pieces) - 1, 2):
        tail = re.match(_KEY_TAIL, pieces[place][::-1])
        if tail and re.search(r"[A-Za-z0-9+/]{16}", tail[0]):
            pieces[place : place + 2] = pieces[place][: -tail.end()], MASK
    return "".join(pieces)


def _mask_env_entry(found: re.Match[str]) -> str:
    secret = level_of(found[2])[0] >= LIKELY
    return found[1] + MASK if secret and not re.fullmatch(PLACEHOLDER, found[3]) else found[0]


def _mask_said(found: re.Match[str]) -> str:
    """`my password is hunter2`, but not `the password is wrong`."""
    group = "quoted" if found["quoted"] else "bare"
    value = found[group].rstrip(".,;:)?") if group == "bare" else found[group]
    if value.startswith(MASK) or re.fullmatch(PLACEHOLDER, value):
        return found[0]
    if not (found["name"] or "pass").lower().startswith("pass"):
        secret = is_random(value, 8)
    elif group == "quoted" or re.search(r"\d|[!@#$%^&*+=]", value.rstrip("!")):
        secret = len(value) > 3
    else:
        ends_clause = value != found[group] or found.string[found.end() : found.end() + 1] in "\n"
        secret = bool(found["owner"]) and (ends_clause or len(value) > 7)
        secret = secret and not re.fullmatch(DESCRIPTION, value.rstrip("!"))
    start = found.start(group) - found.start()
    return found[0][:start] + MASK + found[0][start + len(value) :] if secret else found[0]
