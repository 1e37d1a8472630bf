"""The `ollama` and `openai` providers: a model behind an HTTP server."""

import json
import os
import re
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from sense_runtime.errors import SenseError
from sense_runtime.kernels.arrays import Vectors
from sense_runtime.models.embedding import model_store
from sense_runtime.models.embedding.base import Embedder, identify, model_mismatch_error, normalize
from sense_runtime.models.http_client import HttpStatusError, ModelServer
from sense_runtime.pack.embedder import EmbedderIdentity, EmbedderSpec
from sense_runtime.pack.loading import expand_env

_BATCH_TEXTS = 64
# How servers refuse a request with too many texts or tokens. Their limits differ, and so do their words.
_TOO_LARGE = (400, 413, 422)
_TIMEOUT_S = 120
# A server can put another model behind the same name, and its weights cannot be hashed from here. The vector of
# this sentence stands in for them; hardware and batching move it by far less than another model does.
_PROBE = "A fixed sentence, embedded to recognise the model."
_SAME_MODEL_COSINE = 0.99
# A query, or credentials that do not end in `${NAME}`.
_INLINE_SECRET = re.compile(r"\?|^(\w+://)?[^/]*[^/}]@")


class RemoteEmbedder(Embedder):
    default_url: ClassVar[str]
    default_key_env: ClassVar[str | None] = None
    path: ClassVar[str]

    def __init__(self, identity: EmbedderIdentity) -> None:
        super().__init__(identity)
        self._server = self._connect(identity.details["base_url"], identity.details["key_env"])
        self._batch_texts = _BATCH_TEXTS
        probe, served = self._request(self._server, identity.model, [_PROBE])
        if not _same_model(probe[0], identity.details["probe"]):
            raise model_mismatch_error(
                identity, f"a different model, served as '{served}' at {identity.details['base_url']}"
            )

    @classmethod
    def from_spec(cls, spec: EmbedderSpec, pack_folder: Path) -> Self:
        if not spec.model:
            raise SenseError(f"The embedder '{spec.provider}' needs a model: set embedder.model in pack.json.")
        url = spec.base_url or cls.default_url
        if _INLINE_SECRET.search(url):
            raise SenseError(
                "embedder.baseUrl is kept in the build, so it cannot hold a password or a query. "
                "Write a password as ${NAME}, or name a key's variable in embedder.apiKeyEnv."
            )
        # The default key is for the default server, and is never sent to another.
        key_env = spec.api_key_env or (cls.default_key_env if url.rstrip("/") == cls.default_url else None)
        fresh = cls._request(cls._connect(url, key_env), spec.model, [_PROBE])[0][0]
        probe = json.loads(model_store.read_pin(spec.provider, spec.model, url) or "[]")
        if not _same_model(fresh, probe):
            probe = [round(value, 5) for value in fresh.tolist()]
            model_store.write_pin(json.dumps(probe), spec.provider, spec.model, url)
        weights = [spec.model, probe]
        return cls(identify(spec, spec.model, weights, len(probe), base_url=url, key_env=key_env, probe=probe))

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Halves the batch until the server takes it, and keeps that size for later calls."""
        parts, start, size = [], 0, self._batch_texts
        while batch := texts[start : start + size]:
            try:
                parts.append(self._request(self._server, self.identity.model, batch)[0])
                start += len(batch)
            except HttpStatusError as error:
                if error.status not in _TOO_LARGE or len(batch) == 1:
                    raise
                size = (len(batch) + 1) // 2
        self._batch_texts = size
        return np.concatenate(parts)

    @staticmethod
    @abstractmethod
    def _vectors_in(reply: Any) -> Any: ...

    @classmethod
    def _connect(cls, url: str, key_env: str | None) -> ModelServer:
        if key_env and not os.environ.get(key_env):
            raise SenseError(f"The embedding server at {url} needs a key: set the environment variable {key_env}.")
        return ModelServer(
            f"The embedding server at {url}", expand_env(url), os.environ[key_env] if key_env else None, _TIMEOUT_S
        )

    @classmethod
    def _request(cls, server: ModelServer, model: str, texts: Sequence[str]) -> tuple[Vectors, str]:
        """The vectors, and the name that the server gives its model."""
        reply = server.post(cls.path, {"model": model, "input": list(texts)})
        try:
            vectors = np.array(cls._vectors_in(reply), np.float32)
            if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
                raise ValueError
            return normalize(vectors), str(reply.get("model", model))
        except (AttributeError, KeyError, TypeError, ValueError):
            raise SenseError(
                f"{server.label} did not answer with embeddings. Check the provider and address."
            ) from None


class OllamaEmbedder(RemoteEmbedder):
    default_url = "http://127.0.0.1:11434"
    path = "/api/embed"

    @staticmethod
    def _vectors_in(reply: Any) -> Any:
        return reply["embeddings"]


class OpenAiEmbedder(RemoteEmbedder):
    default_url = "https://api.openai.com/v1"
    default_key_env = "OPENAI_API_KEY"
    path = "/embeddings"

    @staticmethod
    def _vectors_in(reply: Any) -> Any:
        # Gemini leaves out an index of 0. Where a server gives none at all, the sort keeps its order.
        return [item["embedding"] for item in sorted(reply["data"], key=lambda item: item.get("index") or 0)]


def _same_model(fresh: Vectors, known: list[float]) -> bool:
    return len(fresh) == len(known) and float(fresh @ np.array(known)) >= _SAME_MODEL_COSINE
