"""Signing in through an issuer of the tests' own, on loopback."""

import base64
import hashlib
import json
import socket
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

import anyio
import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from sense_runtime import SenseError
from sense_runtime.server.http import oauth
from sense_runtime.server.http.oauth import ResourceServer
from sense_runtime.server.http.tokens import Tokens, add_token
from tests.loopback import serving

pytestmark = pytest.mark.anyio

RESOURCE = "https://sense.example.org/mcp"
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


class Issuer:
    """The authorization code flow, with registration and PKCE. Whoever comes is Ana, of the group `potters`."""

    def __init__(self):
        self.keys = {"first": ec.generate_private_key(ec.SECP256R1())}
        self.url, self.asked, self.is_down = "", {}, False

    def token(self, key_id="first", key=None, algorithm="ES256", **changes):
        claims = {"iss": self.url, "aud": RESOURCE, "sub": "ana", "exp": time.time() + 600, "groups": ["potters"]}
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        return jwt.encode(claims, None if algorithm == "none" else key or self.keys[key_id], algorithm, {"kid": key_id})

    def answer(self, request):
        address = urlsplit(request.path)
        if address.path == "/authorize":
            self.asked = dict(parse_qsl(address.query))
            back = urlencode({"code": "granted", "state": self.asked["state"]})
            return request.reply(status=302, headers={"Location": f"{self.asked['redirect_uri']}?{back}"})
        body = None if self.is_down else self.document(address.path, request)
        return request.reply(json.dumps(body).encode(), 200 if body else 404, {"Content-Type": "application/json"})

    def document(self, path, request):
        if path == "/.well-known/openid-configuration":
            endpoints = {"authorization": "authorize", "token": "token", "registration": "register"}
            return {f"{name}_endpoint": f"{self.url}/{end}" for name, end in endpoints.items()} | {
                "issuer": self.url,
                "jwks_uri": f"{self.url}/keys",
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
                "token_endpoint_auth_methods_supported": ["none"],
            }
        if path == "/keys":
            public = jwt.algorithms.ECAlgorithm.to_jwk
            return {"keys": [public(key.public_key(), True) | {"kid": name} for name, key in self.keys.items()]}
        if path == "/register":
            return request.json | {"client_id": "client", "token_endpoint_auth_method": "none"}
        if path == "/token":
            digest = hashlib.sha256(request.json["code_verifier"].encode()).digest()
            assert base64.urlsafe_b64encode(digest).decode().rstrip("=") == self.asked["code_challenge"]
            token = self.token(aud=request.json["resource"], scope=self.asked["scope"])
            return {"access_token": token, "token_type": "Bearer", "expires_in": 600}
        return None


@pytest.fixture
def issuer():
    issuer = Issuer()
    with serving(issuer.answer) as server:
        issuer.url, issuer.requests = server.url, server.requests
        yield issuer


@pytest.fixture
def settings(issuer, notes, tmp_path):
    def write(**changes):
        grants = [{"claims": {"groups": "potters"}, "packs": [notes.name]}]
        (file := tmp_path / "oauth.json").write_text(
            json.dumps({"issuer": issuer.url, "resource": RESOURCE, "grants": grants} | changes)
        )
        return file

    return write


def ping(address, token=None, **headers):
    headers |= {"Accept": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    return httpx2.post(address, json=PING, headers=headers, trust_env=False)


async def test_the_sdks_client_signs_in_knowing_only_the_servers_address(serve, issuer, settings, notes):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    grants = [{"claims": {"groups": "potters", "scope": "sense"}, "packs": [notes.name]}]
    file = settings(resource=f"http://127.0.0.1:{port}/mcp", scopes=["openid", "sense"], grants=grants)
    with serve("http", notes.name, "--oauth", str(file), port=port) as (process, address):
        async with (
            httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser,
            anyio.create_task_group() as tabs,
        ):

            async def open_url(url):
                tabs.start_soon(browser.get, url)

            auth = BrowserAuth("A test", open_url=open_url)
            async with (
                httpx2.AsyncClient(auth=auth, timeout=120, trust_env=False) as http,
                Client(streamable_http_client(address, http_client=http)) as client,
            ):
                assert "cools overnight" in (await client.call_tool("read", {"id": "kiln.md"})).content[0].text
    assert '"caller": "oauth:ana"' in process.log.read_text() and "eyJ" not in process.log.read_text()


def test_a_token_that_is_wrong_in_any_way_is_refused(host, issuer, settings, notes):
    wrong = {
        "expired": issuer.token(exp=time.time() - 60),
        "endless": issuer.token(exp=None),
        "early": issuer.token(nbf=time.time() + 300),
        "unsigned": issuer.token(algorithm="none"),
        "signed by another": issuer.token(key=ec.generate_private_key(ec.SECP256R1())),
        "signed with a shared secret": issuer.token(key="s" * 32, algorithm="HS256"),
        "of an unknown key": issuer.token("second", issuer.keys["first"]),
        "of another issuer": issuer.token(iss=f"{issuer.url}/other"),
        "for another audience": issuer.token(aud="https://other.example.org/mcp"),
        "for no audience": issuer.token(aud=None),
        "for nobody": issuer.token(sub=None),
        "no JWT": "sense_abc",
    }
    with host([notes], access=ResourceServer(settings())) as (_, address):
        assert ping(address, issuer.token(), Host="sense.example.org").status_code == 200
        assert {why: ping(address, token).status_code for why, token in wrong.items()} == dict.fromkeys(wrong, 401)
        assert ping(address, wrong["expired"]).headers["www-authenticate"] == (
            'Bearer error="invalid_token", '
            'resource_metadata="https://sense.example.org/.well-known/oauth-protected-resource/mcp"'
        )
        assert ping(address, issuer.token(groups=["potters-guests"])).status_code == 403
        assert ping(address, issuer.token(), Host="other.example.org").status_code == 421
    assert [request.path for request in issuer.requests].count("/keys") == 1


async def test_claims_decide_the_packs_and_where_a_caller_may_ingest(host, connect, issuer, settings, make_pack):
    one, two = (make_pack({"a.md": "Clay"}, sources={"d": {"type": "documents", "path": "a.md"}}) for _ in range(2))
    grants = [
        {"claims": {}, "packs": [one.name]},
        {"claims": {"realm_access.roles": "glazer", "email_verified": True}, "packs": [two.name], "ingest": True},
    ]
    glazer = {"realm_access": {"roles": ["glazer"]}, "email_verified": True}

    async def allowed(token):
        calls = [("read", {"id": "a.md"}), ("sense_ingest", {"items": [{"id": "n", "text": "Wedge it."}]})]
        async with connect(address, token) as client:
            results = [
                await client.call_tool(tool, {"pack": p.name, **given}) for p in (one, two) for tool, given in calls
            ]
        return [not result.is_error for result in results]

    with host([one, two], access=ResourceServer(settings(grants=grants))) as (_, address):
        assert await allowed(issuer.token(**glazer)) == [True, False, True, True]
        assert await allowed(issuer.token(**glazer | {"email_verified": False})) == [True, False, False, False]


def test_file_tokens_work_while_the_issuer_is_down(host, issuer, settings, notes, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(oauth, "_RETRY_SECONDS", 0)
    token = add_token(file := tmp_path / "tokens.json", "bo", (notes.name,))
    issuer.is_down = True
    with host([notes], access=ResourceServer(settings(), Tokens(file))) as (_, address):
        assert [ping(address, one).status_code for one in (token, issuer.token())] == [200, 503]
        issuer.is_down = False
        assert [ping(address, one).status_code for one in (token, issuer.token())] == [200, 200]
    assert "Check `issuer`" in caplog.text


async def test_a_new_key_is_fetched_and_another_audience_can_be_named(issuer, settings, monkeypatch):
    server = ResourceServer(settings(audience="api://sense", subjectClaim="oid"))
    assert await server.grant(issuer.token(oid="7")) is None
    issuer.keys["second"] = ec.generate_private_key(ec.SECP256R1())
    later = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: later() + 31)
    assert (await server.grant(issuer.token("second", aud=["api://sense"], oid="7"))).caller.name == "oauth:7"


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"issuer": "http://login.example.org"}, "issuer: must be an https URL"),
        ({"grants": [{"packs": ["finance"]}]}, "grants.0.claims: is required"),
        ({"grant": []}, "Did you mean 'grants'"),
    ],
)
def test_unsafe_settings_are_refused(settings, changes, advice):
    with pytest.raises(SenseError, match=advice):
        ResourceServer(settings(**changes))
