"""Finds secrets in text with regular expressions, and masks them. Line numbers never change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from sense_pipelines.sources.credentials.names import PASSWORD_HASH, CredentialKind, classify_name, is_readable
from sense_pipelines.sources.word_lists import word_list
from sense_runtime.text.words import words

MASK = "REDACTED"
_Span = tuple[int, int]

# Each is its issuer's documented prefix and alphabet. These patterns, and `PREFILTER`, are valid in RE2 too.
_KEY_FORMATS = (
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
    r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}|glpat-[\w-]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/]{24,}",  # Stripe
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}",  # Anthropic, OpenAI and their like
    r"(?:xox[abeprs]|xapp)-\d[\w-]{15,}|T[A-Z0-9]{6,12}/B[A-Z0-9]{6,12}/[A-Za-z0-9]{20,}",  # Slack
    r"AIza[\w-]{35}|GOCSPX-[\w-]{24,}|ya29\.[\w.-]{40,}",  # Google
    r"(?:hf|npm|gsk|dop_v1|shpat|shpss|sbp|lin_api|ntn)_[A-Za-z0-9]{30,}|sb_secret_[\w-]{20,}",
    r"SG\.[\w-]{16,}\.[\w-]{32,}|pypi-AgE[\w-]{50,}|hvs\.[\w-]{24,}|dapi[0-9a-f]{32}|AGE-SECRET-KEY-1[A-Z0-9]{58}",
    r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,}",  # A signed JSON Web Token
)
_KEY = re.compile(rf"(?<![\w-])(?=[AGSTdeghlnprswxy])(?:{'|'.join(_KEY_FORMATS)})", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?:(?!-----)[\w+/=\s\\\"'`,:#*>.-]){0,20000}+)", re.ASCII
)
_KEY_LINE = re.compile(r"(?<![\w+/])(?<!\\)[A-Za-z0-9+/]{4,}={0,2}|(?<=\\[nr])[A-Za-z0-9+/]{4,}={0,2}")
_FULL_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{24}")
_BEFORE_A_VALUE = (
    re.compile(r"://[^\s:/@\"'<>]{0,100}:(?!\d+[?#])(?P<value>[^\s/\"'<>]{3,200})@(?=[\w\[${])"),
    re.compile(r"(?:Bearer|Authorization\W{1,5}(?:Basic|Token)) (?P<value>(?=[^\s\"']*\d)[\w.~+/=-]{16,})"),
    re.compile(r"(?:IDENTIFIED BY|identified by) '(?P<value>[^'\n]{3,200})'"),
    re.compile(r"curl [^\n]{0,200}?(?:-u|--user) [\"']?[\w.@-]+:(?P<value>[^\s\"']{3,200})"),
    re.compile(r"mysql\w* [^\n]{0,200}? -p[\"']?(?P<value>(?![\d:]+\s)[^\s\"']{3,200})"),
    re.compile(r"uth ?=? ?\([\"'][^\"'\n]{1,80}[\"'], ?[\"'](?P<value>[^\s\"']{3,200})[\"']\)"),  # auth=("ann", "…")
)
_NOUN = re.compile(r"pass|pw|secret|token|key|credential|_auth")
_NAME_START = re.compile(r"(?:(?P<before>[A-Za-z]+) )?(?P<start>[\w-]*)\Z", re.ASCII)
_NAME_CHARS = 48
_ASSIGNMENT = re.compile(
    r"""
    (?P<rest>[\w-]{0,30}+)
    (?: (?P<listed>["'],[ \t]*+(?:default[ ]?=[ ]?)?)(?=["'])               # getenv("NAME", "default")
      | (?P<call>\()(?=["'][^"'\n]{3,200}+["']\))                           # setPassword("value")
      | ["']?(?:[ ]value=|,?\r?\n[ \t]*+"?value"?:[ ])                      # a setting's name, and then its value
      | (?P<element>>)(?=[^<\s]{1,200}+</)                                  # XML
      | (?::-)(?=[^\s}]{1,200}+\})                                          # ${NAME:-default}
      | [\\"'`*\]]{0,3}+[ \t]{0,80}+(?:
          (?:string[ ]|:[ ]?[\w&\[\]'| ]{1,30}?[ ])?(?P<equals>:?=>?|<-)(?!=)   # with or without a type
        | (?P<colon>:|(?<=[ ])\|)\**+
        | (?P<verb>(?<=[ ])(?:(?:for|of|to|on)[ ][\w .-]{1,40}?[ ])?is:?)(?=[ ])
        | (?P<space>(?<=[ ])(?:-[ ])?)
        )[ \t]{0,80}+
        (?(equals)(?:[(\[]\s{0,80}+(?=["']))?)                              # in brackets, as a formatter leaves it
    )
    (?: [bru]?(?P<quote>\\"|["']{3}|["'`\u201c])(?P<quoted>(?:(?!(?P=quote))[^\n\u201d]){3,500}+)(?:(?P=quote)|\u201d)
      | \**+(?P<bare>[^\s"'`;,<>|\\}]{4,200}+)
    )
    """,
    re.VERBOSE,
)
_SETTING_CALL = re.compile(r"(?i)(?:env\w*|get|define|default|property|put|set|config|fetch)\(\s*[\"'][\w.-]*\Z")
_TEMPLATE = re.compile(
    r"^(?:<.*>|\[.*\]|\(.*\)|%\w+%|\$[A-Za-z_]\w*|[:@][A-Za-z_]+|[/~].*|\.\.?/.*|\w+://.*|\$\w{1,9}\$.+\$.+)$"
    r"|\$[({]|\{[\w.\[\]'\"!: ]*\}|\{\{|%[s(]|\*{3}|\.{3}|…|\\[sdwx]"
)
_JOINED_WORDS = re.compile(
    r"[A-Z_]+|[Xx]-[A-Za-z-]+|[a-z-]+-(?:key|token)|[A-Za-z_]*_[A-Za-z_]*\d?|[\w-]+(?:[.:][A-Za-z_-]+)+"
)
_KEY_TYPE = re.compile(r"\w*(?:Private|Public)Key\w*")
_EXPRESSION = re.compile(r"^[\w.:>-]*[(\[{]|^[&*$-]|^[!@]\D*$|^[A-Za-z_]\w*(?:(?:\.|::|->)[A-Za-z_]\w*)+$")
# What a sentence says about a password: AES-256, base64-encoded, 12-character.
_TECHNICAL_TERM = re.compile(r"(?i)(?:aes|sha|md|rsa|utf|base|argon|pbkdf|oauth|hs|rs|ed|v)?-?\d+(?:-[a-z]+)*")
_LINE_END = re.compile(r"[ \t]*(?:#|\r?\n|\Z)")
_SETTING_START = re.compile(r"(?m)^[ \t]*(?:- )?[a-z_.]*\Z|^[ \t]*[A-Z_]*\Z")
# The pair before this one in a connection string: `User Id=sa;`, `?user=ann&` or `user=ann `.
_PAIR_BEFORE = re.compile(r"\w=[^\s,;&()]+(?:[ &]|; ?)\w*\Z")
# A warehouse's `account_key` only joins tables, but one that is assigned a long random value is Azure's.
_OTHER_KEY = re.compile(r"(?:\w*_)?(?P<owner>[A-Z]+)_(?:KEY|AUTH)|(?i:[\w-]*(?:account|subscription)[_-]?key)")
_TABLE = re.compile(r"(?m)^(?P<header>\|.*)\n\|[ :|-]{3,}+\n(?P<rows>(?:\|.*\n?)+)")
_ROW = re.compile(r".+")
_CELL = re.compile(r"\|[ `*]*+(?P<value>(?:\\\||[^|\n])*?)[ `*]{0,200}+(?=\||$)", re.MULTILINE)
_MAX_PHRASE_CHARS = 64
_PHRASE_WORDS = 4
_OTHER_KEY_CHARS = 20
# A long random key has a template's signs by chance: one of Django's in twenty has `%s`, `%(` or `$(`.
_RANDOM_KEY = re.compile(r"(?=\S{32})(?:[^\s\d{]*\d+(?=[^\d\s])){3}[^\s{]*")
MIN_SECRET_CHARS = 12
_CONSTANT_CHARS = 6
_KEY_CHARS = 8
_RANDOM_CHARS = 12

PREFILTER = "|".join(
    [
        *_KEY_FORMATS,
        PASSWORD_HASH.pattern,
        r"PRIVATE KEY|://[^\s/]*:[^\s/]*@|Bearer |Authorization|(?i:identified by)|curl |mysql|[aA]uth ?=? ?\(",
        r"(?i:(?:pass|pw|secret|token|key|credential|_auth)[\w-]*\W{0,5}(?:[:=<>|\"'`]|string |is\b|for |of |to |on ))",
        r"(?i:pass(?:word|wd|phrase|code) )",
    ]
)
"""Text that this does not match has no secret. It lets SQL filter a column quickly."""


@dataclass(frozen=True, order=True)
class Secret:
    start: int
    end: int
    is_private_key: bool = False


def mask_secrets(text: str, *, is_code: bool = False) -> tuple[str, list[Secret]]:
    """The text without its secrets, and where the masks stand in the result. In code, a bare word is a variable."""
    parts: list[str] = []
    masks: list[Secret] = []
    position = length = 0
    for secret in sorted([*_by_format(text), *_by_name(text, is_code), *_by_column(text)]):
        if secret.start >= position:
            length += secret.start - position
            masks.append(Secret(length, length := length + len(MASK), secret.is_private_key))
            parts += [text[position : secret.start], MASK]
        position = max(position, secret.end)
    return "".join([*parts, text[position:]]), masks


def mask_value(text: str) -> str:
    """Masks a cell or a field. Unlike in a document, a password hash there is real, so it is masked too."""
    return PASSWORD_HASH.sub(MASK, mask_secrets(text)[0]) if len(text) >= MIN_SECRET_CHARS else text


def _by_format(text: str) -> Iterator[Secret]:
    for match in _KEY.finditer(text):
        if not _is_placeholder(match[0]):
            yield Secret(*match.span())
    for block in _PRIVATE_KEY.finditer(text):
        is_closed = text.startswith("-----END", block.end())
        if _FULL_KEY_LINE.search(block[1]):
            for line in _KEY_LINE.finditer(text, *block.span(1)):
                if is_closed or _FULL_KEY_LINE.match(line[0]):
                    yield Secret(*line.span(), is_private_key=True)
    for pattern in _BEFORE_A_VALUE:
        for match in pattern.finditer(text):
            if not (_is_placeholder(match["value"]) or _is_name(match["value"])):
                yield Secret(*match.span("value"))


def _by_name(text: str, is_code: bool) -> Iterator[Secret]:
    # Lowering only ASCII keeps every offset, and a search that minds case is several times as quick.
    lowered = text.encode("ascii", "replace").decode().lower()
    for noun in _NOUN.finditer(lowered):
        if not (match := _ASSIGNMENT.match(text, noun.end())):
            continue
        lead = text[max(0, noun.start() - _NAME_CHARS) : noun.start()]
        start = _NAME_START.search(lead)
        assert start is not None
        name = start["start"] + text[noun.start() : match.end("rest")]
        kind = max(classify_name(name), classify_name(f"{start['before'] or ''} {name}"))
        is_other_list = match["listed"] and not _SETTING_CALL.search(lead)
        is_other_call = is_other_list or (match["call"] and not name.startswith(("set", "with")))
        if not kind and _is_other_key(name, match["quoted"] or match["bare"]):
            kind = CredentialKind.MAYBE
        if not kind or is_other_call or name.lower().endswith(word_list("hashes")):
            continue
        if span := _quoted_span(match, name, kind) if match["quoted"] else _bare_span(match, name, kind, is_code, lead):
            yield Secret(*span)


def _is_other_key(name: str, value: str) -> bool:
    """Whether it is a key such as `WEATHER_KEY`, for a service that is not known by name."""
    key = _OTHER_KEY.fullmatch(name)
    return bool(key and len(value) >= _OTHER_KEY_CHARS and (key["owner"] or "").lower() not in word_list("publicKeys"))


def _by_column(text: str) -> Iterator[Secret]:
    """The single words in a Markdown table's column of passwords or keys."""
    for table in _TABLE.finditer(text) if "|" in text else ():
        kinds = [classify_name(cell["value"]) for cell in _CELL.finditer(table["header"])]
        if max(kinds, default=CredentialKind.NONE) < CredentialKind.KEY:
            continue
        for row in _ROW.finditer(text, *table.span("rows")):
            for kind, cell in zip(kinds, _CELL.finditer(text, *row.span()), strict=False):
                value = cell["value"]
                is_word = kind is CredentialKind.PASSWORD and value.isalpha() and len(value) >= _CONSTANT_CHARS
                is_secret = kind >= CredentialKind.KEY and " " not in value and (is_word or _is_random(value, kind))
                if is_secret and not (_is_placeholder(value) or _is_name(value) or _TECHNICAL_TERM.fullmatch(value)):
                    yield Secret(*cell.span("value"))


def _quoted_span(match: re.Match[str], name: str, kind: CredentialKind) -> _Span | None:
    value = match["quoted"]
    is_prose = match["space"] is not None and not (name.isupper() or name.startswith("--"))
    if _is_placeholder(value) or _is_name(value) or (is_prose and kind is CredentialKind.MAYBE):
        return None
    if " " in value:
        # After a colon, a few words are as likely a label or a message.
        is_no_sentence = value.islower() and sum(not word.is_stop for word in words(value)) >= _PHRASE_WORDS
        is_assigned = match["equals"] or (match["colon"] and is_no_sentence)
        is_phrase = kind is CredentialKind.PASSWORD and is_assigned and re.fullmatch(r"\w+(?: \w+)+", value)
        is_secret = bool(is_phrase) and not set(value.lower().split()) & set(word_list("placeholderWords"))
    elif kind is CredentialKind.PASSWORD and not is_prose:
        is_label = value.lower() in word_list("passwordLabels")
        is_secret = not is_label and (match["quote"] != "`" or not _EXPRESSION.search(value))
    else:
        shortest = _CONSTANT_CHARS if name.isupper() else _RANDOM_CHARS
        is_secret = (kind is CredentialKind.KEY and not is_prose and len(value) >= shortest) or _is_random(value, kind)
    return match.span("quoted") if is_secret else None


def _bare_span(match: re.Match[str], name: str, kind: CredentialKind, is_code: bool, lead: str) -> _Span | None:
    """`lead` is the text that leads up to the name's noun."""
    start, written = match.start("bare"), match["bare"]
    value = re.split(r"&(?=\w+=)", written)[0].rstrip(".:*" if "(" in written else ".:*)")
    is_tight = not match.string[start - 1].isspace()
    if _EXPRESSION.search(value) or _is_placeholder(written) or _is_placeholder(value) or _is_name(value):
        return None
    is_argument = written.endswith(")") or match.string.startswith(",", match.end())
    is_in_statement = match["equals"] and (is_argument or not is_tight)
    if is_in_statement and value.isidentifier() and (is_code or ("_" in value and value.islower())):
        return None
    if is_code and match["colon"] and value.isidentifier() and ("_" in value or not _is_random(value, kind)):
        return None
    is_variable = bool(match["equals"]) and is_tight and name.isupper() and not value.isupper()
    if _TECHNICAL_TERM.fullmatch(value) and not value.isdecimal():
        is_secret = False
    elif match["space"] is not None and not name.startswith("--"):
        is_secret = kind is CredentialKind.PASSWORD and _is_random(value, kind) and not value.islower()
    elif kind is not CredentialKind.PASSWORD and not (name.lower() == "pwd" and _PAIR_BEFORE.search(lead)):
        is_secret = _is_random(value, kind) or (kind is CredentialKind.KEY and is_variable and len(value) >= _KEY_CHARS)
    elif re.search(r"\d|\w[!#$%^&*@+]|\w-\w+-\w+-", value) and re.search(r"[^\W\d]", value):
        is_secret = True
    else:
        is_secret = is_variable or _is_setting(match, name, value, is_code, lead)
    return (start, start + len(value)) if is_secret else None


def _is_setting(match: re.Match[str], name: str, value: str, is_code: bool, lead: str) -> bool:
    """Whether a plain word or number stands where settings and connection strings have a password."""
    is_pair = match["equals"] and match.end("equals") == match.start("bare") and not match["bare"].endswith(")")
    if match["element"] or (is_pair and _PAIR_BEFORE.search(lead)) or (match["equals"] and value.isdecimal()):
        return True
    if is_code or match["verb"] or not _LINE_END.match(match.string, match.end()):
        return False
    is_key = _SETTING_START.search(lead) and (name.islower() or name.isupper())
    return bool(is_key) or (len(value) >= _KEY_CHARS and not value.istitle())


def _is_placeholder(value: str) -> bool:
    """Whether a value is a stand-in such as `<password>`, `${TOKEN}`, `sk-xxxx` or `your_api_key`."""
    phrase, mark = _placeholder_patterns()
    is_phrase = len(value) <= _MAX_PHRASE_CHARS and phrase.fullmatch(value.lower())
    is_random_key = _RANDOM_KEY.fullmatch(value) and "://" not in value and not PASSWORD_HASH.match(value)
    is_template = not is_random_key and _TEMPLATE.search(value)
    return bool(is_phrase or len(set(value)) < 3 or is_template or mark.search(value.lower()))


@cache
def _placeholder_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Two patterns: for a value made only of everyday words, and for a word that marks a placeholder."""
    everyday = "|".join(sorted(word_list("placeholderWords"), key=len, reverse=True))
    marks = "|".join(word_list("placeholderMarks"))
    mark = rf"xxxx|example|[\W_]here$|(?<![a-z0-9])(?:{marks})(?![a-z0-9])"
    return re.compile(rf"(?:{everyday}|[\W_])++"), re.compile(mark)


def _is_name(value: str) -> bool:
    """Whether a value names a variable, a header or a type, as in `TOKEN_HEADER = "X-Auth-Token"`."""
    if len(value) > _MAX_PHRASE_CHARS:
        return False
    is_about_one = classify_name(value) or re.search(r"(?i)[\W_]key$", value) or (value.isupper() and "_" in value)
    return bool((is_about_one and _JOINED_WORDS.fullmatch(value)) or _KEY_TYPE.fullmatch(value))


def _is_random(value: str, kind: CredentialKind) -> bool:
    is_long = len(value) >= (_RANDOM_CHARS if kind is CredentialKind.MAYBE else _KEY_CHARS)
    is_mixed = bool(re.search(r"\d", value) and re.search("[A-Za-z]", value)) and not value.startswith("0x")
    is_token = bool(re.fullmatch(r"[\w.:~+/-]+=*", value)) and not is_readable(value)
    return is_long and is_mixed and (kind is not CredentialKind.MAYBE or is_token)
