"""The tools that agents call. Each is a thin adapter: it validates arguments, calls a layer below, and renders.

To add a tool that `ask` can route to, subclass `protocol.DataTool` (`nl2sql.py` is the shortest example) and register
the class under the `sense.tools` entry point: in pyproject.toml for a built-in tool, or in your own package for a
plug-in, which a pack enables under `tools` in pack.json.

For a tool that is only called directly, subclass `protocol.Tool` (see `sql.py`) and list it in `engine/build.py`.
List it in `scripts/reference.py` too, from which `make docs` writes the manual's page of tools.

Import NumPy, Arrow and the engines inside methods, so that a server can list its tools at once.
"""
