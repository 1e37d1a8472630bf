"""The file of bearer tokens. It holds their hashes, so reading it gives nobody a way in."""

import hashlib
import logging
import secrets
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Self

from filelock import FileLock
from pydantic import Field, ValidationError, field_validator, model_validator

from sense_runtime.errors import SenseError
from sense_runtime.home import write_atomically
from sense_runtime.pack.base import Spec, explain
from sense_runtime.pack.loading import read_json
from sense_runtime.pack.model import NAME_PATTERN
from sense_runtime.server.calls import Grant
from sense_runtime.tools.navigation.base import Caller, Name

TOKENS_FORMAT = 1
# An editor may empty or remove the file for a moment as it saves.
_SAVE_SECONDS = 2

_log = logging.getLogger(__name__)


class Rights(Spec):
    packs: tuple[Annotated[str, Field(pattern=NAME_PATTERN)], ...] = ()
    ingest: bool = Field(default=False, strict=True)
    metrics: bool = Field(default=False, strict=True)


class _Token(Rights):
    subject: Name
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    expires: datetime | None = None

    @field_validator("expires")
    @classmethod
    def _in_utc_by_default(cls, expires: datetime | None) -> datetime | None:
        return expires and expires.replace(tzinfo=expires.tzinfo or UTC)

    @field_validator("subject")
    @classmethod
    def _not_the_owner(cls, subject: str) -> str:
        if subject == Caller.name:
            raise ValueError(f"'{subject}' is the name of callers who have no token")
        return subject

    def grant(self) -> Grant | None:
        if self.expires and self.expires.timestamp() <= time.time():
            return None
        return Grant(Caller(self.subject, None, self.ingest), frozenset(self.packs), self.metrics)


class _TokenFile(Spec):
    format: int = TOKENS_FORMAT
    tokens: tuple[_Token, ...]

    @model_validator(mode="after")
    def _unique_hashes(self) -> Self:
        if len({token.sha256 for token in self.tokens}) < len(self.tokens):
            raise ValueError("two entries have the same sha256")
        return self


class Tokens:
    """Reloads the file when it changes, so that a token is added or revoked with no restart."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._stamp = self._reported = self._file_stamp()
        self._tokens = self._read()

    def grant(self, token: str) -> Grant | None:
        if (stamp := self._file_stamp()) != self._stamp:
            try:
                self._tokens, self._stamp = self._read(), stamp
            except SenseError as error:  # It is tried again, since a passing fault must not undo a revocation.
                if stamp != self._reported:
                    _log.error("Only the earlier tokens whose hashes are still in the file will be valid. %s", error)
                self._reported = stamp
                if self._is_revoked(_digest(token)):
                    return None
        # The time that a lookup by hash takes tells nothing of any token.
        return found.grant() if (found := self._tokens.get(_digest(token))) else None

    def _is_revoked(self, digest: str) -> bool:
        """Search a file that does not parse, so that a revocation that leaves a stray comma still holds."""
        try:
            there = self._file.exists()
            if time.time() - (self._file if there else self._file.parent).stat().st_mtime < _SAVE_SECONDS:
                return False
            return not there or digest.encode() not in self._file.read_bytes()
        except OSError:
            return True

    def _file_stamp(self) -> tuple[int, ...]:
        try:
            found = self._file.stat()
        except OSError:
            return ()
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns

    def _read(self) -> dict[str, _Token]:
        return {token.sha256: token for token in _load(self._file).tokens}


def add_token(
    file: Path,
    subject: str,
    packs: tuple[str, ...],
    *,
    ingest: bool = False,
    metrics: bool = False,
    expires: datetime | None = None,
) -> str:
    """Returns the token, which is stored nowhere."""
    secret = f"sense_{secrets.token_urlsafe(32)}"
    try:
        token = _Token(
            subject=subject, sha256=_digest(secret), packs=packs, ingest=ingest, metrics=metrics, expires=expires
        )
    except ValidationError as error:
        raise SenseError(f"No token was made: {explain(error)}.") from None
    file = file.resolve()
    with FileLock(file.with_name(f".{file.name}.lock")):
        known = _load(file).tokens if file.exists() else ()
        write_atomically(file, _TokenFile(tokens=(*known, token)).model_dump_json(indent=1, exclude_none=True) + "\n")
    return secret


def _load(file: Path) -> _TokenFile:
    data = read_json(file)
    if isinstance(data, dict) and isinstance(found := data.get("format"), int) and found > TOKENS_FORMAT:
        raise SenseError(f"{file} has format {found}, and this Sense reads up to {TOKENS_FORMAT}. Upgrade Sense.")
    try:
        return _TokenFile.model_validate(data)
    except ValidationError as error:
        raise SenseError(f"{file} is not a file of tokens: {explain(error)}. `sense token` writes one.") from None


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
