"""Classifies the name of a column, field or variable by whether it holds a credential."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from functools import lru_cache
from uuid import UUID

from sense_pipelines.sources.word_lists import word_list

PASSWORD_HASH = re.compile(r"(?:\$(?:2[abxy]|argon2i?d?|scrypt|pbkdf2[\w-]*|[156y])|pbkdf2_sha\d+)\$[\w$./+=,-]{30,}")
"""Matches the formats of crypt(3), PHC and Django, which are used for nothing else."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")
_MIN_RANDOM_CHARS = 16
_MIN_MIXED_CHARS = 8
_MAX_READABLE_CHARS = 30
# A blockchain's token is known by its public address.
_NOT_SECRET = re.compile(r"0x[0-9a-fA-F]{40}|[/~.].*|\w+://.*|\S+@\S+\.\w+")
# Words, a serial number such as `SP-2031-0017`, or a date or a measure such as `0.5g/100g`.
_READABLE = re.compile(
    r"[A-Z]?[a-z]+(?:-[A-Z]?[a-z]+)*|[A-Z]{1,4}-?\d[\d-]*[A-Z]?|\d+[-.:/%](?:[\d.:/%+-]|[TZgml]+\b|T)*"
)


class CredentialKind(IntEnum):
    """What a name implies about its value, in rising order of certainty."""

    NONE = 0
    MAYBE = 1
    """A name such as `token` or `pass` has other meanings too, so the value decides."""
    KEY = 2
    PASSWORD = 3


@lru_cache(maxsize=4_096)
def classify_name(name: str) -> CredentialKind:
    """The last noun decides: `password_hash` is one, and `password_changed_at`, `token_count` or `secret_santa` not."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or (len(words) > 1 and words[0] in word_list("flagsAndCounts")):
        return CredentialKind.NONE
    is_hashed = words[-1] in word_list("hashes")
    while len(words) > 1 and words[-1] in word_list("hashes") + word_list("credentialForms"):
        words.pop()
    whole = re.sub(f"(?<=.)(?:{'|'.join(word_list('hashes'))})$", "", "".join(words))
    if whole.endswith(word_list("passwords")):
        is_action = not is_hashed and len(words) > 1 and words[-2] in word_list("passwordActions")
        return CredentialKind.MAYBE if is_action else CredentialKind.PASSWORD
    if whole.endswith(word_list("secretKeys")):
        return CredentialKind.KEY
    for kind, nouns in ((CredentialKind.PASSWORD, ("pass", "pwd", "pw")), (CredentialKind.KEY, ("token", "secret"))):
        for noun in (noun for noun in nouns if whole.endswith(noun)):
            owner = words[-2] if len(words) > 1 and words[-1] == noun else whole.removesuffix(noun)
            if owner in word_list("credentialOwners") or (is_hashed and words[-1] == noun):
                return kind
            if words[-1] == noun:
                return CredentialKind.MAYBE
    is_owned_key = words[-1] == "key" and len(words) > 1 and words[-2] in word_list("services")
    return CredentialKind.MAYBE if is_owned_key or words[-1] in word_list("maybeCredentials") else CredentialKind.NONE


def is_readable(value: str) -> bool:
    return len(value) <= _MAX_READABLE_CHARS and bool(_READABLE.fullmatch(value))


def _looks_generated(value: str) -> bool:
    """Whether a value is more like a key or a password than like a word, a number or an address."""
    if len(value) < _MIN_MIXED_CHARS or not re.fullmatch(r"[!-~]+", value) or _NOT_SECRET.fullmatch(value):
        return False
    is_long_or_mixed = len(value) >= _MIN_RANDOM_CHARS or bool(re.search(r"\d", value))
    return bool(re.search("[A-Za-z]", value)) and is_long_or_mixed and not is_readable(value)


def is_credential(name: str, values: Sequence[object]) -> bool:
    """Judges a column or field by its name and a sample of its non-null values."""
    name_kind = classify_name(name)
    texts = [_as_text(value) for value in values if isinstance(value, str | bytes | UUID) and value]
    if _majority(texts, PASSWORD_HASH.fullmatch):
        return True
    if not texts:  # A number is a count or a flag, unless it is called nothing but a password.
        return name.lower() in word_list("passwords") and any(type(value) is int and value > 1 for value in values)
    if name_kind is CredentialKind.MAYBE:
        return _majority(texts, _looks_generated)
    return bool(name_kind) and any(text.lower() not in word_list("switches") + word_list("nulls") for text in texts)


def hides_credential(columns: Iterable[str], read: str) -> bool:
    """Whether a view that reads a credential column lacks one of that name, and so may show it under another."""
    return read.lower() not in map(str.lower, columns)


def _as_text(value: str | bytes | UUID) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _majority(texts: Sequence[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(text)) for text in texts) > len(texts)
