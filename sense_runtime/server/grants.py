"""The permissions of one request."""

from dataclasses import dataclass, field

from sense_runtime.tools.navigation.base import Caller


@dataclass(frozen=True)
class Grant:
    """The default allows everything, as for the user who started the server."""

    caller: Caller = field(default_factory=Caller)
    packs: frozenset[str] | None = None
    """None means every served pack. Nothing that the caller is told depends on a pack outside this set."""
    metrics: bool = True

    def covers(self, pack: str) -> bool:
        return self.packs is None or pack in self.packs
