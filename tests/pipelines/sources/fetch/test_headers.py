import hashlib

import pytest

from sense_runtime.errors import SenseError
from tests.loopback import serving

TEXT = b"Valves are checked on Mondays.\n"
SHA = hashlib.sha256(TEXT).hexdigest()
HEADERS = {"Authorization": "Bearer ${TOKEN}"}


@pytest.fixture
def private():
    def answer(request):
        request.reply(TEXT) if request.headers["Authorization"] == "Bearer hunter2" else request.reply(status=401)

    with serving(answer) as server:
        yield server


def test_a_private_file_needs_its_token_once_and_the_token_is_not_kept(fetch, private, home, monkeypatch):
    source = {"url": f"{private.url}/a.md", "sha256": SHA, "headers": HEADERS}
    monkeypatch.setenv("TOKEN", "hunter2\r\n")
    assert fetch(**source) == {"a.md": TEXT}
    monkeypatch.delenv("TOKEN")
    assert fetch(**source) == {"a.md": TEXT}
    assert [file.read_bytes() for file in home.rglob("*") if file.is_file()] == [TEXT]


def test_the_headers_go_with_each_file_of_a_list(fetch, private, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    found = fetch({"SUMS": f"{SHA}  a.md\n{SHA}  b/c.md\n"}, url=private.url, sums="SUMS", headers=HEADERS)
    assert found == {"a.md": TEXT, "b/c.md": TEXT}


@pytest.mark.parametrize(
    ("headers", "token", "message"),
    [
        (HEADERS, "", "environment variable TOKEN is not set"),
        (HEADERS, "hunter2-expired", "answered 401 Unauthorized. Check the credentials"),
        (HEADERS, "hunter2\nmore", "header 'Authorization' cannot be sent"),
        (HEADERS, "“hunter2”", "header 'Authorization' cannot be sent"),
        ({"Authorization: Bearer hunter2": ""}, "", "each key must be a header's bare name"),
    ],
)
def test_a_faulty_token_is_named_and_not_shown(fetch, private, monkeypatch, headers, token, message):
    monkeypatch.setenv("TOKEN", token)
    with pytest.raises(SenseError, match=message) as refusal:
        fetch(url=f"{private.url}/a.md", sha256=SHA, headers=headers)
    assert "hunter2" not in str(refusal.value)
