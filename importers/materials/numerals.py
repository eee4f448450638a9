"""This writes the number of a list's item in the style that its document asks for."""

from string import ascii_lowercase

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_ALPHABETS = {
    "lowerLetter": ascii_lowercase,
    "upperLetter": ascii_lowercase.upper(),
    "russianLower": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "russianUpper": "АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ",
    "ganada": "가나다라마바사아자차카타파하",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
}
_COUNTING = ("chineseCounting", "japaneseCounting", "taiwaneseCounting")
_LARGEST = 3999


def numeral(number: int, style: str) -> str:
    """The styles have Word's names. One that is not known gives the same number in digits."""
    if style == "none":
        return ""
    if not 0 < number <= _LARGEST:
        return str(number)
    if letters := _ALPHABETS.get(style):
        rounds, at = divmod(number - 1, len(letters))
        return letters[at] * (rounds + 1)
    if style in ("lowerRoman", "upperRoman"):
        written = ""
        for sign, value in _ROMAN.items():
            times, number = divmod(number, value)
            written += sign * times
        return written.upper() if style == "upperRoman" else written
    if style.startswith(_COUNTING) and number < 100:
        digits = ["", *"一二三四五六七八九"]
        tens, ones = divmod(number, 10)
        return ["", "十", *(f"{each}十" for each in digits[2:])][tens] + digits[ones]
    if style.startswith("decimalEnclosedCircle") and number <= 20:
        return chr(ord("①") + number - 1)
    return f"{number:02}" if style == "decimalZero" else str(number)
