"""What a check is, and the memory of those that passed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sense_pipelines.build.code_versions import version_of
from sense_pipelines.build.workspace import Workspace
from sense_runtime.hashing import hash_value
from sense_runtime.home import write_atomically


@dataclass(frozen=True)
class Verdict:
    passed: bool
    message: str

    @classmethod
    def of(cls, faults: list[str], otherwise: str) -> "Verdict":
        return cls(not faults, "\n".join(faults) or otherwise)


@dataclass(frozen=True)
class Check:
    name: str
    asset: str
    description: str
    judge: Callable[[Workspace], Verdict]
    settings: Any = None
    """Whatever decides the verdict besides the asset itself."""
    every_run: bool = False
    """Whether the verdict can change while the asset does not."""

    def verdict(self, work: Workspace) -> Verdict:
        """A pass is remembered for this very result, so neither the release nor the next build repeats the work."""
        judge = self.judge.func if isinstance(self.judge, partial) else self.judge
        key = hash_value(
            [work.noted(self.asset), self.settings, "" if self.every_run else version_of(judge.__module__)]
        )
        memory = (work.run_folder if self.every_run else work.root / "passed") / f"check-{self.name}"
        remembered, _, message = (
            memory.read_text(encoding="utf-8").partition("\n") if memory.is_file() else ("", "", "")
        )
        if remembered == key:
            return Verdict(True, message)
        verdict = self.judge(work)
        if verdict.passed:
            write_atomically(memory, f"{key}\n{verdict.message}")
        return verdict
