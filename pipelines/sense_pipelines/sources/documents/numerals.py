"""Writes the number of a clause or a list item, in the formats that Word and CSS name."""

from string import ascii_lowercase

_ROMAN = [
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"), (40, "xl")),
    *((10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
]
_MAX_SPELLED = 3_999
_CARDINALS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"""
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth"}
_RUSSIAN = "".join(chr(point) for point in range(0x430, 0x450) if chr(point) not in "йъь")
# After its last letter, an alphabet starts again with each letter doubled.
_ALPHABETS = {
    "lowerLetter": ascii_lowercase,
    "upperLetter": ascii_lowercase.upper(),
    "russianLower": _RUSSIAN,
    "russianUpper": _RUSSIAN.upper(),
    "lower-greek": "αβγδεζηθικλμνξοπρστυφχψω",
    "ganada": "가나다라마바사아자차카타파하",
    "chosung": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "aiueoFullWidth": "アイウエオカキクケコサシスセソタチツテト",
    "hebrew2": "אבגדהוזחטיכלמנסעפצקרשת",
    "arabicAlpha": "أبتثجحخدذرزسشصضطظعغفقكلمنهوي",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
}
_HAN_FORMATS = ("chineseCounting", "japaneseCounting", "taiwaneseCounting", "cjk-ideographic", "simp-chinese")


def numeral(number: int, style: str) -> str:
    """A style that is not known gives decimal digits."""
    if style == "none":
        return ""
    if style in ("decimalZero", "decimal-leading-zero"):
        return f"{number:02}"
    if not 0 < number <= _MAX_SPELLED:
        return str(number)
    if letters := _ALPHABETS.get(style.removesuffix("Chinese")):
        repeats, place = divmod(number - 1, len(letters))
        return letters[place] * (repeats + 1)
    if style.lower().endswith(("roman", "-alpha", "-latin")):
        text = _roman(number) if style.lower().endswith("roman") else _alphabetic(number)
        return text.upper() if style.startswith("upper") else text
    if style == "ordinal":
        return f"{number}{'th' if number // 10 % 10 == 1 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
    if number < 100 and style in ("cardinalText", "ordinalText"):
        return _english(number, is_ordinal=style == "ordinalText").capitalize()
    return _han(number) if number < 100 and style.startswith(_HAN_FORMATS) else str(number)


def _roman(number: int) -> str:
    text = ""
    for value, letters in _ROMAN:
        count, number = divmod(number, value)
        text += letters * count
    return text


def _alphabetic(number: int) -> str:
    """Counts as a spreadsheet names its columns: z, aa, ab."""
    rest, place = divmod(number - 1, len(ascii_lowercase))
    return (_alphabetic(rest) if rest else "") + ascii_lowercase[place]


def _english(number: int, *, is_ordinal: bool) -> str:
    names = ["", *_CARDINALS.split()]
    *tens, last = [names[number]] if number <= 20 else filter(None, [names[18 + number // 10], names[number % 10]])
    if is_ordinal:
        last = _ORDINALS.get(last) or f"{last}th".replace("yth", "ieth").replace("veth", "fth")
    return "-".join([*tens, last])


def _han(number: int) -> str:
    digits = ["", *"一二三四五六七八九"]
    tens, units = divmod(number, 10)
    return f"{digits[tens] * (tens > 1)}{'十' * (tens > 0)}{digits[units]}"
