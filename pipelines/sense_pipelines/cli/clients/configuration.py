"""Where each MCP client keeps its servers, and how Sense adds one without disturbing the rest."""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from sense_runtime.errors import SenseError
from sense_runtime.home import removed_after, sense_home, temporary_path
from sense_runtime.pack.loading import read_json


@dataclass(frozen=True)
class Client:
    title: str
    file: Path
    key: str = "mcpServers"
    needs_transport_type: bool = False
    shows_json: bool = False
    """Whether it gives the model a result's structured content in place of its text, which is more compact."""
    inherits: Path | None = None
    """The file that it reads for as long as `file` does not exist."""


def known_clients() -> dict[str, Client]:
    """Each client, with its user-level configuration file, not a project's."""
    settings = user_config_path(roaming=True)
    claude_code = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"
    return {
        "claude-desktop": _claude_desktop(settings),
        "claude-code": Client("Claude Code", claude_code, needs_transport_type=True, shows_json=True),
        "cursor": Client("Cursor", Path.home() / ".cursor" / "mcp.json"),
        "vscode": Client(
            "VS Code", settings / "Code/User/mcp.json", "servers", needs_transport_type=True, shows_json=True
        ),
    }


def _claude_desktop(settings: Path) -> Client:
    """On Windows, the MSIX build has a private copy of the settings folder, whose files hide those in the real one."""
    file, local = "Claude/claude_desktop_config.json", os.environ.get("LOCALAPPDATA")
    if local and (package := min(Path(local).glob("Packages/Claude_*"), default=None)):
        return Client("Claude Desktop", package / "LocalCache/Roaming" / file, inherits=settings / file)
    return Client("Claude Desktop", settings / file)


def server_entry(pack: str) -> dict[str, Any]:
    """A client starts the server from any folder with a bare environment, so every path is absolute."""
    script = shutil.which("sense", path=Path(sys.executable).parent)
    command, *start = [script] if script else [sys.executable, "-m", "sense_runtime.cli"]
    return {"command": command, "args": [*start, "serve", pack], "env": {"SENSE_HOME": str(sense_home())}}


def servers_of(client: Client) -> dict[str, Any]:
    return _read(client).get(client.key) or {}


def register(client: Client, name: str, entry: dict[str, Any]) -> tuple[dict[str, Any], Path | None]:
    """Returns the merged entry, and the backup if a file was changed. What the user added to the entry stays."""
    entry = {"type": "stdio", **entry} if client.needs_transport_type else entry
    try:
        settings = _read(client)
    except SenseError as error:
        by_hand = json.dumps({client.key: {name: entry}})
        raise SenseError(f"{error} It is left as it is. Correct it, or add this by hand: {by_hand}") from None
    servers = settings.get(client.key) or {}
    earlier = servers[name] if isinstance(servers.get(name), dict) else {}
    variables = earlier["env"] if isinstance(earlier.get("env"), dict) else {}
    arguments = _arguments(client, entry["args"], earlier.get("args"))
    merged = earlier | entry | {"args": arguments, "env": variables | entry["env"]}
    if merged == earlier and client.file.exists():
        return merged, None
    # Resolved, so that a link into a folder of dotfiles stays a link.
    return merged, _replace(client.file.resolve(), settings | {client.key: servers | {name: merged}})


def _arguments(client: Client, plain: list[str], earlier: Any) -> list[str]:
    """Keeps the options that the user gave to `serve`, and asks for text where the model would be shown JSON."""
    *start, pack = plain
    given = earlier[earlier.index("serve") + 1 :] if isinstance(earlier, list) and "serve" in earlier else []
    given = given if pack in given else [pack]
    has_chosen = any(str(argument).partition("=")[0] == "--results" for argument in given)
    return [*start, *given, *(["--results", "text"] if client.shows_json and not has_chosen else [])]


def _read(client: Client) -> dict[str, Any]:
    file = client.inherits if client.inherits and not client.file.exists() else client.file
    if not file.exists() or not file.read_bytes().strip(b" \t\r\n\xef\xbb\xbf"):
        return {}
    settings = read_json(file)
    if not isinstance(settings, dict) or not isinstance(settings.get(client.key) or {}, dict):
        raise SenseError(f"{file} is not an object with its servers under '{client.key}'.")
    return settings


def _replace(file: Path, settings: dict[str, Any]) -> Path | None:
    """Write the settings, and return the old file's backup. Both keep its permissions, since they hold secret keys."""
    file.parent.mkdir(parents=True, exist_ok=True)
    backup = None
    with removed_after(temporary_path(file)) as partial:
        partial.touch(0o600)
        text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
        partial.write_bytes(text.encode(errors="backslashreplace"))
        if file.exists():
            backup = _backup_name(file)
            backup.touch(0o600)
            shutil.copy2(file, backup)
            shutil.copymode(file, partial)
        partial.replace(file)
    return backup


def _backup_name(file: Path) -> Path:
    names = (f"{file.name}.{datetime.now():%Y%m%d-%H%M%S}{f'-{number}' if number else ''}.bak" for number in count())
    return next(path for name in names if not (path := file.with_name(name)).exists())
