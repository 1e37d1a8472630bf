"""An open pack: what the server, the command line and Python programs all call."""

from sense_runtime.engine.pack import Engine, Result, open_pack

__all__ = ["Engine", "Result", "open_pack"]
