"""This module turns text into search terms.

It leaves out words that say nothing of a question's subject, and joins forms that the stemmer does not.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple


def _words(text: str) -> list[str]:
    return text.split()


STOP = set(
    _words(
        """a about above after again against all also am an and any anything are as at be because been before
    being below between both but by can cannot could did do does doing done down during each either else ever
    few for from further had has have having he her here hers herself him himself his how i if in into is it
    its itself just kind kinds likely many may me mention mentioned might more most much must my myself no nor
    not now of off on once only or other our ours ourselves out over own please remember remind same shall she
    should so some something such than that the their theirs them themselves then there these they this those
    through to too under until up upon us very was we were what when where whether which while who whom whose
    why will with would yet you your yours yourself"""
    )
)

# They count beside a subject. A question of these alone is a greeting, or is about the answer before it.
SMALL_TALK = set(
    _words(
        """actually add afternoon agree agreed ahead alright another answer anyway awesome back bad better bit
    brief briefly broken bullet bullets bye carry change check cheers chinese clarify clear clearer code come
    commit concise continue cool correct day detail detailed details different differently easier elaborate
    english evening exactly example examples expand explain fails failing fine finish first fix formal format
    get give go going good goodbye got great happened hello help hey hi hmm idea instead keep last later less
    let lets like line lines list little long longer look looks lot make makes mean meaning means morning need
    new next nice night nope ok okay one ones option paragraph perfect plain point points previous proceed
    push put really redo repeat rephrase reply response retry revert rewrite right run say second see sense
    sentence sentences short shorten shorter show simple simpler simplify simply sorry sounds start step steps
    still stop summarise summarize summary sure table take tell terms test tests text thank thanks thing
    things think third three time today translate try two understand undo use version wait want way well word
    words work working works wow write wrong yeah yep yes"""
    )
)

CJK_STOP = "|".join(
    _words(
        """为什么 怎么样 是不是 有没有 什么 怎么 怎样 如何 哪个 哪些 哪里 多少 我们 你们 他们 这个 那个 这些
    那些 这样 那样 之前 以前 上次 当时 时候 后来 最后 可以 应该 是否 还是 已经 一下 一点 一些 一个 关于 记得
    你好 您好 谢谢 好的 早上好 晚上好 再见 继续 简短 简单 详细 解释 重写 重试 再试 一次 举个例子 请问 帮我
    告诉 的 了 吗 呢 吧 啊 是 我 你 他 她 它 把 再 这 那 和 在"""
    )
)

_IRREGULAR = """become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, draw drew drawn, drink drank drunk,
    drive drove driven, eat ate eaten, fall fell fallen, feel felt, fight fought, find found, fly flew flown,
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, go goes went gone,
    grow grew grown, hang hung, hear heard, hide hid hidden, hold held, index indices, keep kept,
    know knew known, lead led, leave left, lose lost, make made, man men, mean meant, meet met, pay paid,
    person people, ride rode ridden, run ran, say said, see saw seen, sell sold, send sent, shoot shot,
    sing sang sung, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen,
    swim swam, take took taken, teach taught, tell told, think thought, throw threw thrown,
    understand understood, wake woke, wear wore worn, win won, woman women, write wrote written"""
FORMS = {form: forms for forms in map(_words, _IRREGULAR.split(",")) for form in forms}


MOST_TERMS = 64
_LONGEST_QUESTION = 4000  # characters; what is asked stands before or after what is pasted
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_RUN = f"[{_CJK}]+"
_HUMP = r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"


class Term(NamedTuple):
    word: str  # as the user wrote it
    query: str  # for FTS5: letters and digits, in quotes
    named: bool = False  # a proper name or an identifier
    pair: bool = False  # two CJK characters, which may as well be the ends of two words
    whole: str = ""  # the identifier that it is a part of
    forms: str = ""  # a query for its other endings, if it may be of a language that the question hides

    @property
    def may_be_english(self) -> bool:
        """Only a word of another language is sought by its start."""
        return self.word.isascii() and not self.query.endswith("*")

    @property
    def kin(self) -> str:
        """A query for the relatives that the stemmer misses, as `allergy` is of `allergic`."""
        plain = len(self.word) > 5 and self.word.isalpha() and not self.named
        return f'"{self.word[: max(5, len(self.word) - 4)].lower()}"*' if plain else ""


def indexed(text: str) -> str:
    """FTS5 splits at punctuation by itself. This adds the parts of camel case, and pairs for CJK."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        text = re.sub(_RUN, lambda run: f" {' '.join(_pairs(run[0]))} {run[0][-1]} ", text)
    if re.search("[A-Z](?:(?<=[a-z0-9].)|[A-Z][a-z]{2})", text):
        humped = (word for word in re.findall(r"[A-Za-z0-9]+", text) if not word.islower())
        text += "".join(f" {parts}" for word in humped if (parts := re.sub(_HUMP, " ", word)) != word)
    return text


def of_question(question: str) -> list[Term]:
    """Returns none for a question that has only small words, in whichever language it is."""
    from .languages import likeliest, small_words

    question = ends_of(question)
    words = set(re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", question).lower()))
    english = words & STOP
    # Pieces of identifiers and paths say nothing of the language.
    prose = words.intersection(each.strip('¿¡?!.,;:«»"') for each in re.split(r"[\s'’]", question.lower()))
    languages = likeliest(prose, english)
    terms = _distinct(_terms(question, STOP.union(*map(small_words, languages))))
    if all(term.word.lower() in SMALL_TALK for term in terms):
        return []
    return [
        _inflected(term, languages) if languages or not (english and term.word.isascii()) else term
        for term in terms
    ]


def ends_of(question: str) -> str:
    if len(question) <= _LONGEST_QUESTION:
        return question
    return f"{question[: _LONGEST_QUESTION // 2]}\n{question[-_LONGEST_QUESTION // 2 :]}"


def _inflected(term: Term, languages: list[str]) -> Term:
    from .languages import start_of

    if term.pair or not term.word.isalpha() or not (start := start_of(term.word.lower(), languages)):
        return term
    query = f'{term.query} OR "{start}"*'
    return term._replace(query=query) if languages or not start.isascii() else term._replace(forms=query)


def telling_words(text: str) -> list[str]:
    """Returns the starts of the words that are not common, so that most endings make no difference."""
    return [term.word.lower()[:6] for term in _terms(text, STOP)]


def of_words(words: Iterable[str]) -> list[Term]:
    """Makes terms of words that the user chose, so none is left out for being common."""
    terms = _distinct(term for word in words for term in _terms(f"_ {word}", STOP) or _terms(word, set()))
    return [_inflected(term, []) for term in terms]


def _distinct(terms: Iterable[Term]) -> list[Term]:
    found: dict[str, Term] = {}
    for term in terms:
        found.setdefault(term.query, term)
    kept, half = list(found.values()), MOST_TERMS // 2
    return kept if len(kept) <= MOST_TERMS else kept[:half] + kept[-half:]


def _terms(text: str, stop: set[str]) -> list[Term]:
    text, terms = unicodedata.normalize("NFKC", text), []
    text = re.sub(r"(?i)\b[a-z]+n['’]t\b|['’](?:s|d|m|ll|re|ve)\b", " ", text)
    for place, piece in enumerate([text] if text.isascii() else re.split(f"({_RUN})", text)):
        if place % 2:
            for run in (re.sub(CJK_STOP, " ", piece) if stop else piece).split():
                terms += [Term(pair, f'"{pair}"', pair=True) for pair in _pairs(run)]
                terms += [Term(run, f'"{run}"*', pair=True)] if len(run) == 1 else []
        else:
            for found in re.finditer(r"[^\W_]+(?:(?:[_./-]+|::)[^\W_]+)*", piece):
                opening = not place and piece[: found.start()].rstrip(" ")[-1:] in ".?!\n"
                terms += _of_word(found[0], opening, stop)
    # What is left between two CJK stop words says little beside whole words.
    return [term for term in terms if not (term.pair and len(term.word) == 1)] or terms


def _of_word(word: str, opening: bool, stop: set[str]) -> Iterator[Term]:
    parts = re.findall(r"[^\W_]+", re.sub(_HUMP, " ", word))
    if len(parts) > 1 and any(len(part) > 1 for part in parts):
        spellings = " ".join(parts), "".join(parts), re.sub(r"[\W_]+", " ", word)
        yield Term(word, _any_of(spellings), named=not re.fullmatch("[A-Za-z]?[a-z-]+", word))
    for part in parts:
        if not stop or (len(part) > 1 and part.lower() not in stop):
            named = len(parts) == 1 and part[0].isupper() and not opening
            yield Term(
                part, _any_of(FORMS.get(part.lower(), [part])), named, whole=word if len(parts) > 1 else ""
            )


def _any_of(spellings: Iterable[str]) -> str:
    return " OR ".join(dict.fromkeys(f'"{spelling.lower()}"' for spelling in spellings))


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]
