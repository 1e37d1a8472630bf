"""HTTP servers on the loopback address, for tests to download from and embed through."""

import hashlib
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        with suppress(ConnectionError):
            self.server.answer(self)

    do_HEAD = do_PUT = do_GET

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_form = "urlencoded" in self.headers.get("Content-Type", "")
        self.json = dict(parse_qsl(body.decode())) if is_form else json.loads(body)
        self.do_GET()

    def begin(self, status=200, headers=None):
        self.send_response_only(status)
        for name, value in ({"Date": self.date_time_string()} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()

    def reply(self, body=b"", status=200, headers=None):
        self.begin(status, {"Content-Length": len(body)} | (headers or {}))
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(answer):
    """A server with its `url` and the `requests` that it got. `answer` takes each `Handler`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.requests, server.url = answer, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def vector_of(text, model):
    return [byte - 127.5 for byte in hashlib.sha256(f"{model} {text}".encode()).digest()]


def embeddings(model):
    """Answers as Ollama or OpenAI would, with 32 dimensions."""

    def answer(request):
        vectors = [vector_of(text, model) for text in request.json["input"]]
        if request.path == "/api/embed":
            body = {"embeddings": vectors}
        else:
            body = {"data": [{"index": row, "embedding": vector} for row, vector in enumerate(vectors)][::-1]}
        request.reply(json.dumps(body | {"model": model}).encode())

    return answer
