import gzip
import hashlib
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from sense_pipelines.progress import LoggedProgress
from sense_pipelines.sources.fetch.pinned import Pin, fetch_pins
from sense_runtime.errors import SenseError
from tests.loopback import serving

TEXT = b"Valves are checked on Mondays.\n"


def sha(data):
    return hashlib.sha256(data).hexdigest()


def kept(home):
    return [path for path in home.rglob("*") if path.is_file()]


@pytest.fixture
def server():
    with serving(lambda request: request.reply(TEXT)) as server:
        yield server


@pytest.fixture
def pin(server):
    return {"url": f"{server.url}/a.md", "sha256": sha(TEXT)}


def test_a_pin_is_downloaded_once(fetch, server, pin):
    assert fetch(**pin) == fetch(**pin) == {"a.md": TEXT}
    assert len(server.requests) == 1


def test_a_copy_damaged_in_the_cache_is_downloaded_again(fetch, pin, home):
    fetch(**pin)
    kept(home)[0].write_bytes(TEXT.upper())
    assert fetch(**pin) == {"a.md": TEXT}


def test_progress_is_shown_before_the_download_ends(fetch, server, pin):
    seen, totals = threading.Event(), {}

    class Watcher:
        @contextmanager
        def task(self, label, total, unit):
            totals[unit] = total
            yield lambda amount: seen.set()

    def in_two_parts(request):
        request.reply(TEXT[:10], headers={"Content-Length": len(TEXT)})
        if seen.wait(10):
            request.wfile.write(TEXT[10:])

    server.answer = in_two_parts
    assert fetch(progress=Watcher(), **pin) == {"a.md": TEXT}
    assert (totals, len(server.requests)) == ({"files": 1, "bytes": len(TEXT)}, 1)


@pytest.mark.parametrize(
    "fault", [{"status": 503}, {"body": TEXT[:9], "headers": {"Content-Length": len(TEXT)}}], ids=["503", "cut"]
)
def test_a_passing_fault_is_retried(fetch, server, pin, fault):
    server.answer = lambda request: request.reply(**fault) if len(server.requests) == 1 else request.reply(TEXT)
    assert fetch(**pin) == {"a.md": TEXT}
    assert len(server.requests) == 2


def test_a_download_waits_as_long_as_the_server_asks_but_not_once_the_build_has_failed(server, caplog):
    waiting, threads = threading.Event(), []

    def answer(request):
        if request.path == "/busy":
            request.reply(status=429, headers={"Retry-After": 300})
        elif waiting.wait(30):
            request.reply(status=404)

    def note(record):
        threads.append(threading.current_thread())
        waiting.set()
        return True

    server.answer = answer
    pins = [Pin(f"{server.url}/{name}", sha(name.encode()), {}) for name in ("gone", "busy")]
    with caplog.filtering(SimpleNamespace(filter=note)), pytest.raises(SenseError, match="answered 404"):
        fetch_pins("files", pins, LoggedProgress(print))
    threads[0].join(30)
    assert "Trying again in 300 s" in caplog.text and not threads[0].is_alive() and len(server.requests) == 2


def test_a_missing_file_is_asked_for_once(fetch, server, pin):
    server.answer = lambda request: request.reply(status=404)
    with pytest.raises(SenseError, match=r"Source 's': Cannot download http.*/a\.md: the server answered 404"):
        fetch(**pin)
    assert len(server.requests) == 1


def test_a_wrong_hash_shows_both_and_keeps_nothing(fetch, server, pin, home):
    server.answer = lambda request: request.reply(b"other")
    with pytest.raises(SenseError, match=rf"expected SHA-256: {sha(TEXT)}\s+found SHA-256: +{sha(b'other')}"):
        fetch(**pin)
    assert kept(home) == []


def test_redirects_are_followed_and_headers_stay_with_their_server(fetch, server, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    moves = {"/a.md": "/moved", "/moved": f"{server.url}/blob"}
    with serving(lambda request: request.reply(status=302, headers={"Location": moves[request.path]})) as first:
        assert fetch(url=f"{first.url}/a.md", sha256=sha(TEXT), headers={"X-Token": "${TOKEN}"}) == {"a.md": TEXT}
    assert [request.headers["X-Token"] for request in first.requests + server.requests] == ["hunter2", "hunter2", None]


def test_a_loop_of_redirects_ends(fetch, server, pin):
    server.answer = lambda request: request.reply(status=302, headers={"Location": "/a.md"})
    with pytest.raises(SenseError, match="TooManyRedirects"):
        fetch(**pin)


@pytest.mark.parametrize(
    ("name", "pinned"), [("a.md", TEXT), ("a.md.gz", gzip.compress(TEXT, mtime=0))], ids=["md", "gz"]
)
def test_the_pin_is_of_the_file_whatever_the_server_calls_its_encoding(fetch, server, name, pinned):
    server.answer = lambda request: request.reply(gzip.compress(TEXT, mtime=0), headers={"Content-Encoding": "gzip"})
    assert fetch(url=f"{server.url}/{name}", sha256=sha(pinned)) == {"a.md": TEXT}


def test_sums_fetch_only_the_selected_files(fetch, server):
    files = {"/v1/a.md?ref=x": b"first", "/v1/sub/b%20%231.md?ref=x": b"second"}
    server.answer = lambda request: request.reply(files[request.path])
    sums = f"# a\r\n{sha(b'first').upper()} *./a.md\r\nSHA256 (sub\\b #1.md) = {sha(b'second')}\r\n{sha(b'')}  old/c.md"
    found = fetch({"SUMS": sums.encode("utf-16")}, url=f"{server.url}/v1/?ref=x", sums="SUMS", exclude=["old"])
    assert found == {"a.md": b"first", "sub/b #1.md": b"second"}
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("second_line", "message"),
    [
        ("abc  b.md", "line 2, is not a SHA-256"),
        (f"{sha(b'')}  ../b.md", "line 2, names '../b.md', which is outside"),
        (f"{sha(b'')}  a.md", "line 2, gives a second hash for a.md"),
    ],
)
def test_a_faulty_list_of_sums_names_the_line(fetch, server, second_line, message):
    with pytest.raises(SenseError, match=message):
        fetch({"SUMS": f"{sha(TEXT)}  a.md\n{second_line}"}, url=server.url, sums="SUMS")


def test_a_file_url_is_read_and_verified(fetch, pack):
    url = (pack.folder / "my notes.md").as_uri()
    with pytest.raises(SenseError, match="There is no file at file:"):
        fetch(url=url, sha256=sha(TEXT))
    with pytest.raises(SenseError, match="is not the file that the pack pins"):
        fetch({"my notes.md": "other"}, url=url, sha256=sha(TEXT))
    assert fetch({"my notes.md": TEXT}, url=url, sha256=sha(TEXT)) == {"my notes.md": TEXT}


def test_the_mirror_spares_the_download_but_not_the_check(fetch, server, pin, pack, monkeypatch):
    monkeypatch.setenv("SENSE_MIRROR", str(pack.folder / "mirror"))
    with pytest.raises(SenseError, match="which has no SHA256SUMS file"):
        fetch(**pin)
    with pytest.raises(SenseError, match=r"The mirror's .*copy is not the file that the pack pins"):
        fetch({"mirror/SHA256SUMS": f"{sha(TEXT)}  copy\n", "mirror/copy": "other"}, **pin)
    assert fetch({"mirror/copy": TEXT}, **pin) == {"a.md": TEXT}
    assert server.requests == []


@pytest.mark.parametrize("announced", [True, False])
def test_a_download_past_the_limit_is_stopped(fetch, server, home, monkeypatch, announced):
    monkeypatch.setenv("SENSE_MAX_DOWNLOAD_MB", "1")
    body = b"a" * 1_000_001

    def answer(request):
        request.begin(headers={"Content-Length": len(body)} if announced else {})
        request.wfile.write(body)

    server.answer = answer
    with pytest.raises(SenseError, match="raise SENSE_MAX_DOWNLOAD_MB"):
        fetch(url=f"{server.url}/a.md", sha256=sha(body))
    assert kept(home) == []


@pytest.mark.parametrize("status", [200, 403])
@pytest.mark.parametrize("url", ["http://ann:hunter2@HOST/a.md?key=hunter2", "http://HOST/${TOKEN}/a.md", "${WHOLE}"])
def test_a_failure_shows_no_secret(fetch, server, monkeypatch, url, status):
    monkeypatch.setenv("TOKEN", "hunter2")
    monkeypatch.setenv("WHOLE", f"{server.url}/hunter2")
    server.answer = lambda request: request.reply(b"hunter2 is wrong", status)
    with pytest.raises(SenseError) as refusal:
        fetch(url=url.replace("http://HOST", server.url).replace("HOST", server.url[7:]), sha256=sha(TEXT))
    assert "hunter2" in server.requests[0].path
    assert "hunter2" not in str(refusal.value)
