"""This rule finds standing statements in what the user typed.

It would rather miss one than take a wrong one: a profile line goes with every later question.
"""

import re
from typing import Literal, NamedTuple

from ...base.text import sentence_spans
from ...text.masking import MASK, mask

Kind = Literal["preferences", "identity", "project"]
LONGEST = 240  # characters in a statement
_TYPED = 2000  # a longer message is mostly pasted, and only its first line is taken as the user's own

_QUOTED = (
    r"(?s)(```|~~~|\"\"\").*?(?:\1|\Z)|<(\w+)[^<>\n]*>.*?</\2>|\"[^\"]*\"|“[^”]*”|"
    r"「[^」]*」|『[^』]*』|‘[^’]*’"
    r"|(?<!\w)'[^\n]*?'(?!\w)"
)
_GAP = "\ufffc"  # stands where a quotation was, so that its sentence is left out whole
_HANDS_OVER = (
    r"(?i)[:：]\s*$|\b(?:translate|proofread|rewrite|rephrase|summari[sz]e|pretend|imagine|suppose|role-?play|"
    r"act as|wrote|writes|says|said|the following|this (?:e-?mail|text|letter|message|bio))\b|"
    r"翻译|润色|改写|假设|假装|扮演|[他她]说"
)
_QUESTION = r"(?i)[?？]|[吗呢][。！]?$|^(?:what|why|how|which|who|where|should|can|could|would|is|are|does)\b"
_CODE = r"[{}]|=>|==|\w\(.*\)\s*;|^\W*(?:#|//|\$ )|\w = "
_PASSING = (
    r"(?i)\b(?:today|tonight|tomorrow|yesterday|for now|right now|at the moment|"
    r"this (?:time|once|one|week|morning|"
    r"afternoon|turn|chat|conversation|thread|session|question|answer|case))\b|今天|明天|昨天|这次|暂时|本次"
)
_TEST = (
    r"(?i)\b(?:code ?(?:word|name)|pass ?(?:word|phrase|code)|secret|"
    r"magic (?:word|number)|safe ?word|api key|"
    r"(?:my|the) pin|lucky number|ssn|card number)\b|暗号|口令|密码|密钥"
)
# It leans on something that was said before, so it means nothing in another conversation.
_LEANS = (
    r"(?i)\b(?:this|that|these|those|it|here|above|former|latter|option \w|"
    r"(?:first|second|third|last|other) (?:one|option|version|approach))\b|这个|那个|上面|第[一二三]"
)
_LEAD = (
    r"(?i)^(?:(?:also|and|btw|by the way|ok|okay|fyi|note|actually|hi|hello|remember(?: that)?|"
    r"另外|对了|顺便说一下|记住)(?:[,:，：]\s*|\s+))+"
)
_MANNER = (
    r"answer|reply|respond|write|use|keep|give|explain|format|include|show|add|cite|put|call|address|be|speak"
)
_JOBS = (
    r"(?:engineer|developer|programmer|scientist|researcher|student|manager|designer|analyst|architect|teacher|"
    r"professor|lawyer|doctor|nurse|writer|editor|founder|consultant|administrator|sysadmin|sre|cto|ceo|lead|"
    r"postdoc|physicist|biologist|chemist|mathematician|statistician|economist|journalist|accountant)\b|"
    r"工程师|程序员|开发者|研究员|学生|研究生|博士生|经理|设计师|分析师|架构师|老师|教授|律师|医生|科学家"
)
_RULES: tuple[tuple[Kind, str], ...] = (
    (
        "project",
        r"^we(?:['’]ve| have)? (?:decided|agreed|settled on|chose|chosen)\b|^the decision is\b|"
        r"^from now on,? we\b|^我们(?:已经|最终)?(?:决定|商定|选定)",
    ),
    (
        "preferences",
        r"^i (?:(?:always|usually|generally|much|strongly|now|really|no longer|do not|don['’]t) )?prefer\b|"
        rf"^(?:from now on|going forward|in (?:the )?future),? (?:please )?"
        rf"(?:always|never|do not|don['’]t|{_MANNER})\b|"
        rf"^(?:please )?(?:always|never) (?:{_MANNER})\b|^(?:please )?(?:{_MANNER})\b.* from now on\W*$|"
        r"^i (?:always|never) (?:use|want)\b|^i like (?:my |your )?(?:answers|replies|code)\b|"
        r"^我(?:更|一直|通常|比较)?(?:偏好|习惯用|喜欢用)|^我更喜欢|"
        r"^(?:请你?)?(?:从现在开始|从现在起|从今以后|以后|今后)[，,]?(?:请|都|一律|总是|不要|别|用|回答|回复)|^请?(?:始终|总是|一律)",
    ),
    (
        "identity",
        rf"^i(?: am|['’]m)(?: now)? an? (?!bit\b|little\b)(?:[\w+#./-]+ ){{0,4}}(?:{_JOBS})|^my name is \w|"
        r"^i(?: now)? work as an? \w|^i(?:(?: now)? (?:work (?:at|for)|live in)|(?: am|['’]m) based in) "
        r"(?:the )?(?-i:[A-Z])|"
        rf"^我(?:现在)?是[^，。]{{0,12}}(?:{_JOBS})|^我叫(?![你他她了])|^我(?:现在)?住在|^我在[^，。]{{1,12}}工作",
    ),
)


class Statement(NamedTuple):
    kind: Kind
    text: str
    replaces: str = ""  # the line that a model says it supersedes


def has_secret(text: str) -> bool:
    return MASK in mask(text) or bool(re.search(_TEST, text))


def own_sentences(message: str) -> list[str]:
    """What the user states in their own voice: no question, quotation, code, secret or passing detail."""
    if len(message) > _TYPED:
        message = message[:_TYPED].rpartition("\n")[0].partition("\n")[0]
    found: list[str] = []
    for line in re.sub(_QUOTED, _GAP, mask(message)).splitlines():
        if line.startswith(("    ", "\t")) or line.lstrip().startswith((">", "|", "- ", "* ", "+ ")):
            continue
        for start, end in sentence_spans(line):
            sentence = line[start:end].strip()
            if re.search(_HANDS_OVER, sentence):  # what follows is someone else's
                return found
            unfit = any(re.search(pattern, sentence) for pattern in (_GAP, _QUESTION, _CODE, _PASSING))
            if sentence and len(sentence) <= LONGEST and not unfit and not has_secret(sentence):
                found.append(sentence)
    return found


def kind_of(sentence: str) -> Kind | None:
    return next((kind for kind, pattern in _RULES if re.search(pattern, sentence, re.I)), None)


def by_rule(sentences: list[str]) -> list[Statement]:
    found = []
    texts = [re.sub(_LEAD, "", sentence) for sentence in sentences]
    has_task = not all(map(kind_of, texts))
    for text in texts:
        # "Write a parser. Never use recursion." is a condition of that task.
        if has_task and re.match(r"(?i)(?:please )?(?:always|never) (?!answer|reply|respond)", text):
            continue
        # The request that is tacked on is for this turn alone.
        text = re.split(
            r"(?i)[,;] (?:so|and|but) (?:please|can|could|help|i need|tell)\b|，(?:请?帮我|所以)", text
        )[0]
        kind = kind_of(text)
        if kind and not re.search(_LEANS, re.sub(r"(?i)(decided|agreed|is|prefer) that\b", r"\1", text)):
            found.append(Statement(kind, text[0].upper() + text[1:]))
    return found
