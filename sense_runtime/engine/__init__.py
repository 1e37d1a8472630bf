"""An open pack, which the server, the command line and Python programs all call. Start at `pack.py`."""

from sense_runtime.engine.navigator import Navigator
from sense_runtime.engine.pack import Engine, open_pack
from sense_runtime.engine.result import Result

__all__ = ["Engine", "Navigator", "Result", "open_pack"]
