"""A chat client for Ollama or any OpenAI-compatible endpoint, with replies that follow a JSON Schema."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from sense_runtime.errors import SenseError
from sense_runtime.limits import Limit
from sense_runtime.models.http_client import HttpStatusError, ModelServer
from sense_runtime.text.budget import count_tokens

_OLLAMA_URL = "http://127.0.0.1:11434"
_REPLY_TOKENS = 512
# A reasoning model's thinking counts against the cap. It is raised only for them, since a small model may never stop.
_REASONING_TOKENS = 16_384
_MIN_WINDOW = 4096
# Some servers leave the thinking in the reply, and some of those leave out its opening tag.
_THINKING = re.compile(r"\A\s*<think>.*?(</think>|\Z)|\A(?!\s*[{`]).*?</think>", re.DOTALL)
_THINKING_FIELDS = ("thinking", "reasoning", "reasoning_content")


class ChatReply(NamedTuple):
    text: str
    is_truncated: bool
    """Whether the model was stopped at the cap on its tokens."""
    has_thought: bool
    """Whether some of those tokens went on thinking."""


@dataclass
class _Capabilities:
    """What requests have shown about one model at one server."""

    reasons: bool = False
    refused: frozenset[str] = frozenset()


# By URL and model. They are kept for the process, since a served call makes an `Llm` of its own.
_capabilities: dict[tuple[str, str], _Capabilities] = {}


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
        # Stripped as it is sent, so that it is recognised and masked where a server repeats it.
        key = (key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise SenseError("SENSE_LLM_KEY holds a character that no key has, such as a line break. Copy it again.")
        # Providers' examples give the whole endpoint as often as its base.
        url = re.sub(r"/(api/chat|chat/completions)/?$", "", url)
        self.model = model
        self._capabilities = _capabilities.setdefault((url, model), _Capabilities())
        self._is_ollama = parts.path.strip("/") in ("", "api/chat")
        label = f"The language model '{model}' at {parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self._server = ModelServer(label, url, key, Limit.LLM_SECONDS.get(), Limit.LLM_SECONDS.setting)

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
        """The model's whole reply. It is asked to follow the JSON Schema, but not every server can make it."""
        reply = self.reply(instructions, prompt, schema)
        if reply.is_truncated:
            raise SenseError(f"{self._server.label} did not finish its reply. Try another model.")
        return reply.text

    def reply(self, instructions: str, prompt: str, schema: Mapping[str, Any]) -> ChatReply:
        """As `complete`, for a caller that can use the start of a reply."""
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": prompt}]
        cap = _REASONING_TOKENS if self._capabilities.reasons else _REPLY_TOKENS
        reply = self._ask(messages, schema, cap)
        if reply.is_truncated and reply.has_thought and cap == _REPLY_TOKENS:
            self._capabilities.reasons = True
            reply = self._ask(messages, schema, _REASONING_TOKENS)
        if reply.is_truncated and reply.has_thought and not reply.text:
            raise SenseError(
                f"{self._server.label} ran out of tokens while it was still thinking. "
                "Lower its reasoning effort on the server, or try another model."
            )
        return reply

    def _ask(self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any], cap: int) -> ChatReply:
        body = self._ask_ollama(messages, schema, cap) if self._is_ollama else self._ask_openai(messages, schema, cap)
        match body:
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                ending = choice.get("finish_reason")
            case {"message": dict(message)}:
                ending = body.get("done_reason")
            case _:
                raise SenseError(f"{self._server.label} did not answer with a chat reply. Check its address.")
        text, in_text = _THINKING.subn("", str(message.get("content") or ""))
        is_truncated = ending == "length"
        # Where a server hides the thinking, it shows as a full reply with fewer bytes than tokens.
        is_hidden = is_truncated and len(text.encode(errors="replace")) < cap
        is_reported = any(message.get(field) for field in _THINKING_FIELDS) or _reasoning_tokens(body)
        return ChatReply(text.strip(), is_truncated, bool(in_text or is_hidden or is_reported))

    def _ask_ollama(self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any], cap: int) -> Any:
        # Ollama silently drops what does not fit its window, and reloads the model when the window changes,
        # so it is asked for one with room to spare, in powers of two.
        needed = 2 * sum(count_tokens(message["content"]) for message in messages) + cap
        options = {"temperature": 0, "num_predict": cap, "num_ctx": max(_MIN_WINDOW, 1 << needed.bit_length())}
        body = {"model": self.model, "messages": messages, "format": schema, "stream": False, "think": False}
        try:
            return self._server.post("/api/chat", body | {"options": options})
        except HttpStatusError as error:
            if error.status != 404:
                raise
            raise SenseError(
                f"{error} Pull the model or, if this server is not Ollama, end its URL with /v1."
            ) from None

    def _ask_openai(self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any], cap: int) -> Any:
        """Servers differ in the options that they take. As few as possible are given up, and those are remembered."""
        attempts = [self._capabilities.refused]
        for refused in attempts:
            wanted = {
                "max_completion_tokens" if "max_tokens" in refused else "max_tokens": cap,
                "temperature": 0,
                "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}},
            }
            options = {name: value for name, value in wanted.items() if name not in refused}
            try:
                body = self._server.post("/chat/completions", {"model": self.model, "messages": messages} | options)
                break
            except HttpStatusError as error:
                suspects = [name for name in options if name in error.reply] or options
                attempts += [fewer for name in suspects if (fewer := refused | {name}) not in attempts]
                if error.status not in (400, 422) or refused == attempts[-1]:
                    raise
        self._capabilities.refused = refused
        return body


def _reasoning_tokens(body: Any) -> int:
    match body:
        case {"usage": {"completion_tokens_details": {"reasoning_tokens": int(tokens)}}}:
            return tokens
    return 0
