"""Chat with Ollama or any OpenAI-compatible endpoint."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit
from sense_runtime.service import RefusedError, Service
from sense_runtime.text.budget import count_tokens

_OLLAMA_URL = "http://127.0.0.1:11434"
_REPLY_TOKENS = 512
_SMALLEST_WINDOW = 4096


class Llm:
    """An address with a path, such as `…/v1`, is OpenAI-compatible. One without is Ollama's own API."""

    def __init__(self, url: str, model: str, key: str | None = None) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.netloc:
            raise SenseError("The language model's URL must start with http:// or https://.")
        if parts.query or parts.fragment:
            raise SenseError("The language model's URL cannot hold a query. Give a key in SENSE_LLM_KEY.")
        # As it is sent, so that it is recognised and hidden where a server repeats it.
        key = (key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise SenseError("SENSE_LLM_KEY holds a character that no key has, such as a line break. Copy it again.")
        # Providers' examples give the whole endpoint as often as its base.
        url = re.sub(r"/(api/chat|chat/completions)/?$", "", url)
        self.model = model
        self._is_ollama = parts.path.strip("/") in ("", "api/chat")
        label = f"The language model '{model}' at {parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self._service = Service(label, url, key, Limit.LLM_SECONDS.get(), Limit.LLM_SECONDS.setting)

    @classmethod
    def configured(cls, url: str | None = None, model: str | None = None) -> "Llm":
        """From the arguments, else from `SENSE_LLM_URL`, `SENSE_LLM_MODEL` and `SENSE_LLM_KEY`."""
        if not (model := model or os.environ.get("SENSE_LLM_MODEL")):
            raise SenseError(
                "No language model is configured. Set SENSE_LLM_MODEL or --llm-model, and SENSE_LLM_URL or --llm-url "
                "unless it is Ollama on this machine."
            )
        return cls(url or os.environ.get("SENSE_LLM_URL") or _OLLAMA_URL, model, os.environ.get("SENSE_LLM_KEY"))

    def complete(self, instructions: str, prompt: str, schema: Mapping[str, Any]) -> str:
        """The model's reply. It is asked to follow the JSON Schema, but not every server can make it."""
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": prompt}]
        try:
            if self._is_ollama:
                return str(self._ask_ollama(messages, schema)["message"]["content"] or "")
            return str(self._ask_openai(messages, schema)["choices"][0]["message"]["content"] or "")
        except (KeyError, IndexError, TypeError):
            raise SenseError(f"{self._service.label} did not answer with a chat reply. Check its address.") from None

    def _ask_ollama(self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any]) -> Any:
        # Ollama silently drops what does not fit its window, and reloads the model when the window changes,
        # so it is asked for one with room to spare, in powers of two.
        needed = 2 * sum(count_tokens(message["content"]) for message in messages) + _REPLY_TOKENS
        options = {
            "temperature": 0,
            "num_predict": _REPLY_TOKENS,
            "num_ctx": max(_SMALLEST_WINDOW, 1 << needed.bit_length()),
        }
        body = {"model": self.model, "messages": messages, "format": schema, "stream": False, "think": False}
        try:
            return self._service.post("/api/chat", body | {"options": options})
        except RefusedError as error:
            if error.status != 404:
                raise
            raise SenseError(
                f"{error} Pull the model or, if this server is not Ollama, end its URL with /v1."
            ) from None

    def _ask_openai(self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any]) -> Any:
        plain = {"model": self.model, "messages": messages}
        wanted = {
            "temperature": 0,
            "max_tokens": _REPLY_TOKENS,
            "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}},
        }
        try:
            return self._service.post("/chat/completions", plain | wanted)
        except RefusedError as error:
            # Servers and models differ in which of these they take, and all take a request with none.
            if error.status not in (400, 422):
                raise
            return self._service.post("/chat/completions", plain)
