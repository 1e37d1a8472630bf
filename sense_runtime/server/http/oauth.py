"""An OAuth resource server, as MCP specifies it: it names its issuer, and takes the JWTs that the issuer signs."""

import logging
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import anyio
import anyio.to_thread
import httpx2
import jwt
from mcp.client.auth.utils import build_oauth_authorization_server_metadata_discovery_urls
from mcp.server.auth.routes import build_resource_metadata_url, create_protected_resource_routes, validate_issuer_url
from pydantic import AfterValidator, AnyHttpUrl, ConfigDict, Field, StrictBool, StrictStr, TypeAdapter

from sense_runtime.errors import SenseError
from sense_runtime.pack.base import Spec
from sense_runtime.pack.loading import read_model
from sense_runtime.server.calls import Grant
from sense_runtime.server.http.tokens import Rights, Tokens
from sense_runtime.tools.navigation.base import Caller

# With a shared secret, whoever can check a token could also make one.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_CLOCK_SKEW_SECONDS = 10
_TIMEOUT_SECONDS = 5
_RETRY_SECONDS = 5
# Issuers are compared as text, so a slash must not be added.
_URL = TypeAdapter(AnyHttpUrl, config=ConfigDict(url_preserve_empty_path=True))

_log = logging.getLogger(__name__)


def _check_secure(url: str) -> str:
    try:
        validate_issuer_url(_URL.validate_python(url.partition("?")[0]))
    except ValueError:
        raise ValueError("must be an https URL with no fragment, or an http one on loopback") from None
    return url


_SecureUrl = Annotated[str, AfterValidator(_check_secure)]


class _Rule(Rights):
    claims: dict[str, StrictStr | StrictBool]

    def applies_to(self, claims: Mapping[str, Any]) -> bool:
        return all(wanted in _values(claims, name) for name, wanted in self.claims.items())


class _Settings(Spec):
    issuer: _SecureUrl
    resource: _SecureUrl
    audience: str | None = Field(default=None, min_length=1)
    jwks_uri: _SecureUrl | None = None
    scopes: list[Annotated[str, Field(pattern=r"^[!#-\[\]-~]+$")]] = Field(default_factory=list)
    subject_claim: str = "sub"
    grants: list[_Rule] = Field(min_length=1)


class IssuerError(SenseError):
    """The issuer's keys cannot be had, so a token can be neither taken nor blamed."""


class ResourceServer:
    def __init__(self, file: Path, tokens: Tokens | None = None) -> None:
        """`tokens` are taken beside the issuer's."""
        self._settings = settings = read_model(file, _Settings)
        self._tokens = tokens
        resource = _URL.validate_python(settings.resource)
        self.host = str(resource.host)
        (self.metadata,) = create_protected_resource_routes(
            resource, [_URL.validate_python(settings.issuer)], settings.scopes or None, "Sense"
        )
        self.challenge = [f'resource_metadata="{build_resource_metadata_url(resource)}"']
        """The parameters of `WWW-Authenticate` from which a client learns how to sign in."""
        if settings.scopes:
            self.challenge.append(f'scope="{" ".join(settings.scopes)}"')
        self._one_thread = anyio.CapacityLimiter(1)
        self._retry_at = 0.0

    async def grant(self, token: str) -> Grant | None:
        """None if the token is not valid. A valid one that no rule applies to is granted nothing."""
        if self._tokens and (known := self._tokens.grant(token)):
            return known
        try:
            claims = await self._verified_claims(token)
        except jwt.PyJWTError as error:
            _log.info("A token was refused: %s.", type(error).__name__)
            return None
        rules = [rule for rule in self._settings.grants if rule.applies_to(claims)]
        packs = frozenset(pack for rule in rules for pack in rule.packs)
        ingest = frozenset(pack for rule in rules if rule.ingest for pack in rule.packs)
        # The prefix keeps the issuer's subjects apart from those in the file of tokens.
        caller = Caller(f"oauth:{claims[self._settings.subject_claim]}", None, bool(ingest))
        return Grant(caller, packs, any(rule.metrics for rule in rules), read_only=packs - ingest)

    async def _verified_claims(self, token: str) -> dict[str, Any]:
        settings = self._settings
        key_id = jwt.get_unverified_header(token).get("kid", "")
        key = await anyio.to_thread.run_sync(self._signing_key, key_id, limiter=self._one_thread)
        return jwt.decode(
            token,
            key,
            _ALGORITHMS,
            {"require": ["exp", settings.subject_claim]},
            audience=settings.audience or settings.resource,
            issuer=settings.issuer,
            leeway=_CLOCK_SKEW_SECONDS,
        )

    def _signing_key(self, key_id: str) -> jwt.PyJWK:
        """The keys are cached. While the issuer is down, only one request in a while waits for it."""
        if time.monotonic() < self._retry_at:
            raise IssuerError
        try:
            self._keys.get_signing_keys()
        except (httpx2.HTTPError, jwt.PyJWTError, OSError, ValueError) as error:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            _log.error("Cannot get the signing keys of %s: %s", self._settings.issuer, error)
            raise IssuerError from None
        return self._keys.get_signing_key(key_id)

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        return jwt.PyJWKClient(self._settings.jwks_uri or self._discover_keys(), timeout=_TIMEOUT_SECONDS)

    def _discover_keys(self) -> str:
        issuer = self._settings.issuer
        for url in build_oauth_authorization_server_metadata_discovery_urls(issuer, issuer):
            response = httpx2.get(url, timeout=_TIMEOUT_SECONDS)
            is_json = response.is_success and "json" in response.headers.get("content-type", "")
            if is_json and isinstance(metadata := response.json(), dict) and "jwks_uri" in metadata:
                if metadata.get("issuer") != issuer:
                    raise ValueError(f"it calls itself '{metadata.get('issuer')}'. Write `issuer` exactly so.")
                return _check_secure(str(metadata["jwks_uri"]))
        raise ValueError("it has no metadata with a jwks_uri. Check `issuer`, or give `jwksUri`.")


def _values(claims: Mapping[str, Any], name: str) -> list[Any]:
    """A claim's values. A name with dots is first taken whole, as Auth0's are, and then as a path, as Keycloak's."""
    if name not in claims:
        outer, _, inner = name.partition(".")
        return _values(claims[outer], inner) if isinstance(claims.get(outer), dict) else []
    if isinstance(value := claims[name], list):
        return value
    return value.split() if name in ("scope", "scp") and isinstance(value, str) else [value]
