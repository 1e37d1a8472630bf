"""The navigation tools as Python methods."""

from collections.abc import Callable, Mapping
from typing import Any

from sense_runtime.engine.result import Result


class Navigator:
    """One session, from `Engine.navigate`. Each method is the `sense_*` tool of its name, and takes its arguments."""

    def __init__(self, call: Callable[[str, Mapping[str, Any]], Result], session: str) -> None:
        self._call = call
        self.session = session

    def scan(self, query: str | None = None, **arguments: Any) -> Result:
        return self._tool("scan", arguments, query=query)

    def look(self, query: str, **arguments: Any) -> Result:
        return self._tool("look", arguments, query=query)

    def move(self, target: str, **arguments: Any) -> Result:
        return self._tool("move", arguments, target=target)

    def focus(self, query: str, **arguments: Any) -> Result:
        return self._tool("focus", arguments, query=query)

    def zoom(self, query: str, **arguments: Any) -> Result:
        return self._tool("zoom", arguments, query=query)

    def intersect(self, concepts: list[str], **arguments: Any) -> Result:
        return self._tool("intersect", arguments, concepts=concepts)

    def path(self, start: str, end: str, **arguments: Any) -> Result:
        return self._tool("path", arguments, start=start, end=end)

    def suggest(self, query: str, **arguments: Any) -> Result:
        return self._tool("suggest", arguments, query=query)

    def remember(self, name: str, **arguments: Any) -> Result:
        return self._tool("remember", arguments, name=name)

    def history(self, **arguments: Any) -> Result:
        return self._tool("history", arguments)

    def status(self, **arguments: Any) -> Result:
        return self._tool("status", arguments)

    def ingest(self, items: list[dict[str, Any]], **arguments: Any) -> Result:
        return self._tool("ingest", arguments, items=items)

    def forget(self, ids: list[str] | None = None, **arguments: Any) -> Result:
        return self._tool("forget", arguments, ids=ids)

    def _tool(self, tool: str, arguments: Mapping[str, Any], /, **leading: Any) -> Result:
        return self._call(f"sense_{tool}", {"session": self.session, **leading, **arguments})
