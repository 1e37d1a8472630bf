"""A blocking check on a step's result. Passes are cached."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sense_pipelines.build.code_versions import code_version
from sense_pipelines.build.workspace import Workspace
from sense_runtime.hashing import hash_value
from sense_runtime.home import write_atomically
from sense_runtime.pack.model import Pack


@dataclass(frozen=True)
class CheckResult:
    passed: bool
    message: str

    @classmethod
    def of(cls, failures: list[str], success_message: str) -> "CheckResult":
        return cls(not failures, "\n".join(failures) or success_message)


@dataclass(frozen=True)
class Check:
    name: str
    description: str
    evaluate: Callable[[Workspace], CheckResult]
    settings: Any = None
    """Any JSON value that decides the result besides the asset itself."""
    other_inputs: Callable[[Workspace], Any] = lambda work: None
    """The same, for what must be looked up in each run."""
    every_run: bool = False
    """Whether the result can change while the asset does not."""
    table: str = ""
    """The one table that decides the result, as pack.json names it. A pass lasts while that table stays the same."""
    asset: str = ""
    """The step table fills this in."""

    def run(self, work: Workspace) -> CheckResult:
        """Evaluate the check. A pass is cached for this version of the asset, so that it is not repeated."""
        function = self.evaluate.func if isinstance(self.evaluate, partial) else self.evaluate
        version = "" if self.every_run else code_version(function.__module__)
        tables = work.catalog.named(self.table) if self.table else []
        subject = [table.version for table in tables] or work.ref(self.asset)
        key = hash_value([subject, self.settings, self.other_inputs(work), version])
        file = (work.run_folder if self.every_run else work.root / "passed") / f"check-{self.name}"
        cached_key, _, message = (file.read_text(encoding="utf-8") if file.is_file() else "").partition("\n")
        if cached_key == key:
            return CheckResult(True, message)
        result = self.evaluate(work)
        if result.passed:
            write_atomically(file, f"{key}\n{result.message}")
        return result


def check(description: str, *, every_run: bool = False) -> Callable[[Callable[[Workspace], CheckResult]], Check]:
    """Makes a `Check` of a function. Dagster shows it under the function's name."""
    return lambda evaluate: Check(evaluate.__name__, description, evaluate, every_run=every_run)


CheckFactory = Callable[[Pack], list[Check]]
"""Makes the checks that a pack.json asks for."""
