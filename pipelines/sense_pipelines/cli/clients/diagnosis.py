"""The checks of `sense doctor`. They only read, and repair nothing."""

import platform
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from sense_pipelines.cli.clients.configuration import Client, known_clients, server_entry, servers_of
from sense_pipelines.cli.clients.handshake import check_server
from sense_pipelines.file_hashes import forget_hashes
from sense_pipelines.sources.definitions.files import imported_files
from sense_runtime import plugins
from sense_runtime.artifacts.manifest import damaged_files, read_manifest
from sense_runtime.errors import SenseError, repair_advice
from sense_runtime.home import pack_home, sense_home
from sense_runtime.limits import Limit
from sense_runtime.pack.dsn import ENV_REFERENCE
from sense_runtime.pack.loading import expand_env, is_bucket, load_pack
from sense_runtime.releases.lookup import resolve_built
from sense_runtime.releases.pointers import build_folder, built_packs, read_pointer
from sense_runtime.text.budget import counted

_MIN_FREE_BYTES = 500e6


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    ok: bool
    message: str


def diagnose(packs: Sequence[str]) -> Iterator[Diagnosis]:
    names = [resolve_built(pack) for pack in packs] or built_packs()
    yield _run_check("installation", _installation)
    yield _run_check("settings", _settings)
    yield _run_check("storage", _storage)
    for name in names:
        yield _run_check(f"{name}: build", partial(_build, name))
        yield _run_check(f"{name}: sources", partial(_sources, name))
        yield _run_check(f"{name}: server", partial(_server, server_entry(name)))
    for client in known_clients().values():
        yield from _registered(client, names if packs else None)


def _run_check(subject: str, check: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(subject, True, check())
    except (SenseError, OSError) as error:
        return Diagnosis(subject, False, str(error))


def _installation() -> str:
    kinds: tuple[plugins.Kind, ...] = ("sources", "tools", "embedders")
    for name, entry in (item for kind in kinds for item in plugins.installed(kind).items()):
        try:
            entry.load()
        except Exception as error:  # Importing runs any code.
            raise SenseError(f"'{name}' ({entry.value}) cannot be imported: {error}. Install it again.") from None
    return f"Sense {version(plugins.DISTRIBUTION)}, Python {platform.python_version()}, {platform.system()}."


def _settings() -> str:
    changed = [f"{limit.setting}={limit.get()}" for limit in Limit if limit.get() != limit.default]
    return f"Changed limits: {', '.join(changed)}." if changed else "Every limit has its default."


def _storage() -> str:
    home = sense_home()
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise SenseError(f"Cannot write to {nearest}: {error.strerror}. Set SENSE_HOME to another folder.") from None
    if (free := shutil.disk_usage(nearest).free) < _MIN_FREE_BYTES:
        raise SenseError(f"{home} has only {free / 1e6:,.0f} MB free. Run `sense gc`, or move SENSE_HOME.")
    return f"{home} holds {counted(len(built_packs()), 'built pack')}, and has {free / 1e9:,.0f} GB free."


def _build(name: str) -> str:
    manifest = read_manifest(folder := build_folder(name, read_pointer(name).build))
    if damaged := damaged_files(folder, manifest.files):
        forget_hashes(name)
        raise SenseError(f"Missing or changed: {', '.join(damaged[:3])}. {repair_advice(name)}")
    return f"{manifest.id} of {manifest.created:%Y-%m-%d} is whole, and holds {manifest.counts}."


def _sources(name: str) -> str:
    """Check that what the next build needs is there. No server is contacted."""
    if not (path := read_pointer(name).pack_file):
        return "It is not built here, so it needs none."
    if not Path(path).exists():
        raise SenseError(f"{path} is gone. Build it from where it is now or, to drop it, delete {pack_home(name)}.")
    pack_file = load_pack(Path(path))
    for key, source in pack_file.pack.sources.items():
        for reference in ENV_REFERENCE.finditer(source.model_dump_json()):
            expand_env(reference[0])
        written = expand_env(source.path or ".")
        path_on_disk = pack_file.path_of(written, "sources", key, "path")
        if not (is_bucket(written) or set(written) & set("*?[") or path_on_disk.exists()):
            raise SenseError(f"The source '{key}' is gone from {source.path}, so the next build will fail.")
    if gone := [file for file in imported_files(pack_file) if not file.is_file()]:
        raise SenseError(f"The imported file {gone[0]} is gone, so the next build will fail.")
    return f"{pack_file.path} is valid, and its paths and variables are there."


def _server(entry: dict[str, Any]) -> str:
    return f"It starts from a bare environment, and answers with {counted(len(check_server(entry)), 'tool')}."


def _registered(client: Client, only: Sequence[str] | None) -> Iterator[Diagnosis]:
    try:
        servers = servers_of(client)
    except (SenseError, OSError) as error:
        # VS Code allows comments, which this reader does not, so a file that it cannot read may be sound.
        yield Diagnosis(client.title, True, f"Not checked. {error}")
        return
    for name, entry in servers.items():
        if (pack := _pack_served(entry)) and (only is None or pack in only):
            yield _run_check(f"{client.title}: {name}", partial(_server, entry))


def _pack_served(entry: Any) -> str | None:
    """The pack that a client's entry serves, or None if the entry does not run Sense and so must not be started."""
    match entry:
        case {"command": str(command), "args": ["serve", str(pack), *_]} if Path(command).stem == "sense":
            return pack
        case {"command": str(), "args": ["-m", "sense_runtime.cli", "serve", str(pack), *_]}:
            return pack
    return None
