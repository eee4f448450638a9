"""This writes MathML and Word's equations as a line of TeX, with as few signs as keep the meaning."""

import re
from typing import Any

_ATOM = r"\d+(?:\.\d+)?|[^\W\d]"
_BEFORE, _AFTER = r"(?<![^=<>≤≥≈≠+−(-])", r"(?![^=<>≤≥≈≠+−),.-])"
# A slash is used only where no neighbour could be taken for a part of the fraction.
_SIMPLE_FRACTION = re.compile(rf"{_BEFORE}\\frac\{{({_ATOM})\}}\{{({_ATOM})\}}{_AFTER}")
_SIMPLE_SCRIPT = re.compile(r"(?<=[_^])\{(\w)\}(?!\w)")
_INVISIBLE = dict.fromkeys(map(ord, "\u2062\u2063\u200b")) | {0x2061: " ", 0x2064: "+"}
_ACCENTS = {
    "hat": "^ˆ\u0302",
    "tilde": "~˜\u0303",
    "overline": "¯‾―\u0304\u0305",
    "vec": "→\u20d7",
    "dot": "˙\u0307",
    "ddot": "¨\u0308",
}
_ALPHABETS = {"double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak", "bold": "mathbf"}
_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"


def delimited(tex: str, display: bool = False) -> str:
    line = " ".join(re.sub(r"(?<!\\)%.*\n", " ", tex).split())
    if styled := re.fullmatch(r"\{\\(?:display|text)style (.*)\}", line):
        line = styled[1].strip()
    dollars = "$$" if display else "$"
    return f"{dollars}{line}{dollars}" if line else ""


def from_mathml(math: Any) -> str:
    written = math.xpath("./semantics/annotation[contains(@encoding, 'tex') or contains(@encoding, 'TeX')]")
    return (written and written[0].text) or _simplified(_mathml(math)) or math.get("alttext", "")


def from_word(math: Any) -> str:
    return _simplified(_word(math))


def _simplified(tex: str) -> str:
    return _SIMPLE_SCRIPT.sub(r"\1", _SIMPLE_FRACTION.sub(r"\1/\2", tex.translate(_INVISIBLE).strip()))


def _escaped(text: str) -> str:
    return re.sub(r"[{}%$]", r"\\\g<0>", text)


def _command(name: str, *arguments: str) -> str:
    return f"\\{name}" + "".join(f"{{{each.strip()}}}" for each in arguments)


def _scripts(base: str, below: str = "", above: str = "") -> str:
    base = base.strip()
    if not re.fullmatch(r".|[\w.]+|\([^()]*\)|\[[^][]*\]", base):
        base = f"{{{base}}}"
    scripts = (("_", below.strip()), ("^", above.strip()))
    return base + "".join(f"{sign}{{{script}}}" for sign, script in scripts if script)


def _root(base: str, degree: str) -> str:
    return _command(f"sqrt[{degree}]" if degree else "sqrt", base)


def _over(base: str, sign: str) -> str:
    for name, signs in _ACCENTS.items():
        if sign in tuple(signs):
            return _command(name, base)
    return _command("overset", sign, base)


def _rows(rows: list[str]) -> str:
    return r"\begin{matrix}" + r" \\ ".join(rows) + r"\end{matrix}"


def _in_alphabet(text: str, alphabet: str | None) -> str:
    return _command(_ALPHABETS[alphabet], text) if alphabet in _ALPHABETS else text


def _mathml(element: Any) -> str:
    name = element.tag.rpartition(":")[2]
    if name in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if name in ("mi", "mn", "mo"):
        text = _escaped(element.text_content().strip())
        is_word = len(text) > 1 and text.isalpha()
        return f" {text} " if is_word else _in_alphabet(text, element.get("mathvariant"))
    if name in ("mtext", "ms", "mspace"):
        text = _escaped(element.text_content())
        return f"\\text{{{text}}}" if text.strip() else " "
    parts = [_mathml(child) for child in element]
    whole = (element.text or "").strip() + "".join(parts)
    first, second, third = [*parts, "", "", ""][:3]
    match name:
        case "mfrac" if re.fullmatch(r"0[.0]*[a-z]*", element.get("linethickness", "")):
            return _rows(parts)
        case "mfrac":
            return _command("frac", first, second)
        case "msup":
            return _scripts(first, above=second)
        case "msub" | "munder" | "msubsup" | "munderover":
            return _scripts(first, second, third)
        case "mover":
            return _over(first, second)
        case "msqrt":
            return _root(whole, "")
        case "mroot":
            return _root(first, second)
        case "mfenced":
            inner = (element.get("separators", ",").strip()[:1] or " ").join(parts)
            return _escaped(element.get("open", "(")) + inner + _escaped(element.get("close", ")"))
        case "mmultiscripts":
            cut = next((at for at, each in enumerate(element) if each.tag == "mprescripts"), len(parts))
            after, before = parts[1:cut], parts[cut + 1 :]
            start = _scripts("", "".join(before[::2]), "".join(before[1::2])) if before else ""
            return start + _scripts(first, "".join(after[::2]), "".join(after[1::2]))
        case "menclose" if "strike" in element.get("notation", ""):
            return _command("cancel", whole)
        case "mtable":
            return _rows(parts)
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
        case "apply":
            return f"{first}({', '.join(parts[1:])})"
        case "plus" | "minus" | "times" | "divide" | "power" | "root" | "eq" | "lt" | "gt":
            return str(name)
    return whole


def _word(element: Any) -> str:
    def parts(name: str) -> list[str]:
        return [_word(each) for each in element.findall(_MATH + name)]

    def part(name: str) -> str:
        return "".join(parts(name))

    def setting(key: str, default: str = "") -> str:
        found = element.find(f"{element.tag}Pr/{_MATH}{key}")
        return default if found is None else str(found.get(f"{_MATH}val", "on"))

    match element.tag.rpartition("}")[2]:
        case "t":
            return _escaped(element.text or "")
        case "r":
            return _in_alphabet("".join(map(_word, element)), setting("scr"))
        case "f" if setting("type") == "noBar":
            return _rows([part("num"), part("den")])
        case "f":
            return _command("frac", part("num"), part("den"))
        case "sSub" | "sSup" | "sSubSup":
            return _scripts(part("e"), part("sub"), part("sup"))
        case "sPre":
            return _scripts("", part("sub"), part("sup")) + part("e")
        case "rad":
            return _root(part("e"), part("deg"))
        case "nary":
            return f"{_scripts(setting('chr', '∫'), part('sub'), part('sup'))} {part('e')}"
        case "d":
            inner = setting("sepChr", "|").join(parts("e"))
            return _escaped(setting("begChr", "(")) + inner + _escaped(setting("endChr", ")"))
        case "func":
            return f" {part('fName')} {part('e')}"
        case "limLow":
            return _scripts(part("e"), part("lim"))
        case "limUpp":
            return _over(part("e"), part("lim"))
        case "acc":
            return _over(part("e"), setting("chr", "^"))
        case "bar":
            return _command("overline" if setting("pos") == "top" else "underline", part("e"))
        case "groupChr" if setting("pos") == "top":
            return _over(part("e"), setting("chr", "⏞"))
        case "groupChr":
            return _command("underset", setting("chr", "⏟"), part("e"))
        case "phant" if setting("show") in ("0", "off", "false"):
            return ""
        case "m":
            return _rows(parts("mr"))
        case "mr":
            return " & ".join(parts("e"))
        case "eqArr":
            return _rows(parts("e"))
    return "".join(map(_word, element))
