"""The `lexicons` step: writes each tool's routing vocabulary, which the tool derives from the build's stores."""

from collections.abc import Sequence
from pathlib import Path

from sense_runtime.artifacts.stores import Stores
from sense_runtime.routing.lexicon import write_lexicon
from sense_runtime.tools.loading import AnyDataTool


def build_lexicons(tools: Sequence[AnyDataTool], stores: Stores, out: Path) -> list[str]:
    """Returns the names of the tools that the pack holds something for."""
    available = [tool for tool in tools if tool.available(stores)]
    for tool in available:
        write_lexicon(out, tool.name, tool.bootstrap(stores))
    return [tool.name for tool in available]
