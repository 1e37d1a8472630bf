import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from sense_pipelines.cli.clients.configuration import known_clients, register, server_entry
from sense_pipelines.cli.clients.handshake import check_server
from sense_runtime.cli import main
from sense_runtime.errors import SenseError
from sense_runtime.releases.pointers import build_folder, read_pointer

OTHERS = {"theme": "Süd", "mcpServers": {"other": {"command": "never-started", "env": {"KEY": "1"}}}}


def sense(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(
        "sense_pipelines.cli.clients.configuration.user_config_path", lambda roaming: tmp_path / "config"
    )
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path / "Local"))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)


@pytest.fixture
def cursor():
    client = known_clients()["cursor"]
    client.file.parent.mkdir()
    return client


def test_connect_merges_and_shakes_hands_and_doctor_names_what_breaks_later(write_pack, cursor):
    pack = write_pack({"docs/a.md": "Prime the pump."}, sources={"docs": {"type": "documents", "path": "docs"}})
    pack.release()
    cursor.file.write_text(json.dumps(OTHERS), encoding="utf-8-sig")
    before = cursor.file.read_bytes()
    result = json.loads(sense("connect", "cursor", pack.folder, "--json").stdout)
    assert "ask" in result["tools"] and Path(result["backup"]).read_bytes() == before
    settings = json.loads(cursor.file.read_bytes())
    entry = settings["mcpServers"].pop(result["server"])
    assert settings == OTHERS and Path(entry["command"]).is_absolute()

    (pack.folder / "docs").rename(pack.folder / "moved")
    (build_folder(pack.name, read_pointer(pack.name).build) / "index/vectors.arrow").unlink()
    diagnosis = sense("doctor", pack.name, "--json")
    faults = {one["subject"]: one["message"] for one in json.loads(diagnosis.stdout)["findings"] if not one["ok"]}
    assert diagnosis.exit_code == 1
    assert "vectors.arrow" in faults.pop(f"{pack.name}: build") and "is gone" in faults.pop(f"{pack.name}: sources")
    assert set(faults) == {f"{pack.name}: server", f"Cursor: {result['server']}"}


def test_doctor_passes_a_new_installation_and_names_a_bad_setting(tmp_path, monkeypatch):
    monkeypatch.setenv("SENSE_HOME", str(tmp_path / "new"))
    assert sense("doctor").exit_code == 0
    monkeypatch.setenv("SENSE_MAX_HITS", "many")
    result = sense("doctor")
    assert result.exit_code == 1 and "FAULT settings: SENSE_MAX_HITS" in result.stdout


@pytest.mark.parametrize("name", ["claude-desktop", "claude-code", "cursor", "vscode"])
def test_connecting_again_changes_nothing_and_keeps_what_the_user_added(name):
    client = known_clients()[name]
    entry, backup = register(client, "sense-shop", server_entry("shop"))
    assert backup is None
    entry |= {"env": entry["env"] | {"KEY": "1"}, "args": [*entry["args"], "--tools", "data"]}
    client.file.write_text(json.dumps({"servers" if name == "vscode" else "mcpServers": {"sense-shop": entry}}))
    assert register(client, "sense-shop", server_entry("shop")) == (entry, None)


@pytest.mark.parametrize(
    ("name", "earlier", "arguments"),
    [
        ("cursor", None, "serve shop"),
        ("claude-desktop", None, "serve shop"),
        ("claude-code", None, "serve shop --results text"),
        ("vscode", "serve shop --tools data", "serve shop --tools data --results text"),
        ("vscode", "serve shop --results both", "serve shop --results both"),
        ("claude-code", "-m sense_runtime.cli serve --results=both shop", "serve --results=both shop"),
    ],
)
def test_a_client_that_would_show_json_gets_text_unless_the_user_chose(name, earlier, arguments):
    client = known_clients()[name]
    if earlier:
        client.file.parent.mkdir(parents=True, exist_ok=True)
        client.file.write_text(json.dumps({client.key: {"sense-shop": {"command": "old", "args": earlier.split()}}}))
    register(client, "sense-shop", server_entry("shop"))
    assert json.loads(client.file.read_bytes())[client.key]["sense-shop"]["args"] == arguments.split()


def test_a_server_of_text_alone_passes_the_handshake(write_pack):
    pack = write_pack({"a.md": "Prime the pump."}, sources={"docs": {"type": "documents", "path": "a.md"}})
    pack.release()
    assert "ask" in json.loads(sense("connect", "claude-code", pack.name, "--json").stdout)["tools"]
    assert '"--results"' in known_clients()["claude-code"].file.read_text()


def test_the_msix_build_of_claude_desktop_gets_its_own_file_and_keeps_the_servers_that_it_saw(tmp_path):
    shared = known_clients()["claude-desktop"].file
    shared.parent.mkdir(parents=True)
    shared.write_text(json.dumps(OTHERS))
    (package := tmp_path / "Local/Packages/Claude_pzs8sxrjxfjjc").mkdir(parents=True)
    entry, _ = register(known_clients()["claude-desktop"], "sense-shop", server_entry("shop"))
    written = json.loads((package / "LocalCache/Roaming/Claude/claude_desktop_config.json").read_bytes())
    assert written["mcpServers"].pop("sense-shop") == entry
    assert written == OTHERS == json.loads(shared.read_bytes())


@pytest.mark.parametrize("text", ['{"mcpServers": {},}', "// mine\n{}", "[]", '{"mcpServers": [1]}'])
def test_a_file_that_cannot_be_rewritten_whole_is_left_alone(cursor, text):
    cursor.file.write_text(text)
    with pytest.raises(SenseError, match="add this by hand"):
        register(cursor, "sense-shop", server_entry("shop"))
    assert [file.read_text() for file in cursor.file.parent.iterdir()] == [text]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes, and links need a right")
def test_a_link_stays_a_link_and_a_private_file_private(cursor, tmp_path):
    (real := tmp_path / "dotfiles.json").touch(0o600)
    cursor.file.symlink_to(real)
    _, backup = register(cursor, "sense-shop", server_entry("shop"))
    assert cursor.file.is_symlink() and "sense-shop" in real.read_text()
    assert {file.stat().st_mode & 0o777 for file in (real, backup)} == {0o600}


def test_a_command_that_is_gone_is_named(tmp_path):
    with pytest.raises(SenseError, match=r"did not start.*gone"):
        check_server({"command": str(tmp_path / "gone"), "args": []})
