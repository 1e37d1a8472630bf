"""What a request may do."""

from dataclasses import dataclass, field

from sense_runtime.tools.navigation.base import Caller


@dataclass(frozen=True)
class Grant:
    """By default, everything: that of the user who started the server."""

    caller: Caller = field(default_factory=Caller)
    packs: frozenset[str] | None = None
    """None for all that are served. Nothing that the caller is told depends on any other."""
    metrics: bool = True

    def covers(self, pack: str) -> bool:
        return self.packs is None or pack in self.packs
