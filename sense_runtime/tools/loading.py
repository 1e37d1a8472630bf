"""Loads the tools of a pack from the `sense.tools` entry point."""

from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from sense_runtime import plugins
from sense_runtime.errors import SenseError
from sense_runtime.pack.base import explain
from sense_runtime.pack.model import Settings
from sense_runtime.tools.protocol import DataTool

AnyDataTool = DataTool[Any, Any]


def enabled_names(settings: Settings) -> list[str]:
    """The tools that ship with Sense, and the plug-ins that the pack names."""
    return list(dict.fromkeys([*plugins.built_in("tools"), *settings.tools]))


def load_tools(names: Iterable[str], settings: Settings) -> list[AnyDataTool]:
    return [_load(name, settings) for name in names]


def _load(name: str, settings: Settings) -> AnyDataTool:
    if name.startswith("sense_"):
        raise SenseError(
            f"The tool '{name}' needs another name: those that begin with sense_ are kept for Sense's own."
        )
    try:
        tool_class = plugins.load("tools", name)
    except SenseError:
        raise
    except Exception as error:  # Importing a plug-in runs its code, which can raise anything.
        raise SenseError(
            f"The tool '{name}' cannot be imported ({type(error).__name__}: {error}). Repair or reinstall its package."
        ) from error
    if not (isinstance(tool_class, type) and issubclass(tool_class, DataTool) and tool_class.name == name):
        raise SenseError(f"The entry point '{name}' in 'sense.tools' must be a DataTool class whose name is '{name}'.")
    try:
        tool: AnyDataTool = tool_class(settings.tools.get(name, {}))
    except (SenseError, ValueError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else str(error)
        raise SenseError(f"tools.{name} in pack.json is not valid: {cause}") from None
    return tool
