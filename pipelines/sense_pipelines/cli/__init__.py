"""The `sense` commands that need the build side. Each is listed under `sense.commands` in pyproject.toml."""
