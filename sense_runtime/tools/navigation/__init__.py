"""The `sense_*` tools. They import the navigation engine on first use, so that listing them costs nothing."""

from typing import Any

from sense_runtime.tools.navigation.base import NavigationTool
from sense_runtime.tools.navigation.memory import Forget, History, Ingest, Remember, Status
from sense_runtime.tools.navigation.movement import Move, Scan, Suggest
from sense_runtime.tools.navigation.search import Focus, Intersect, Look, Path, Zoom

NAVIGATION_TOOLS: tuple[NavigationTool[Any], ...] = tuple(
    tool()
    for tool in (Scan, Look, Move, Focus, Zoom, Intersect, Path, Suggest, Remember, History, Status, Ingest, Forget)
)
