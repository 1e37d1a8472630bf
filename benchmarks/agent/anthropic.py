"""Tool calling through Anthropic's Messages API."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import httpx2

from benchmarks.agent.chat import Call, Chat, Outcome, Reply
from sense_runtime.models.http_client import ModelServer

_VERSION = "2023-06-01"
_REPLY_TOKENS = 8_192
# `input_tokens` leaves out what went through the prompt cache.
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class AnthropicService(ModelServer):
    """Sends the key in the API's own header, not as a bearer token."""

    @cached_property
    def _client(self) -> httpx2.Client:
        client = super()._client
        client.headers.pop("Authorization", None)
        client.headers.update({"anthropic-version": _VERSION} | ({"x-api-key": self.key} if self.key else {}))
        return client


class AnthropicChat(Chat):
    def _add(self, outcomes: Sequence[Outcome], text: str) -> None:
        blocks: list[dict[str, Any]] = [
            {"type": "tool_result", "tool_use_id": done.call.id, "content": done.text, "is_error": done.is_error}
            for done in outcomes
        ]
        self._messages.append({"role": "user", "content": blocks + [{"type": "text", "text": text}] * bool(text)})

    def _ask(self) -> Reply:
        tools = [{"name": t.name, "description": t.description, "input_schema": t.schema} for t in self._tools]
        body = {"model": self._model, "max_tokens": _REPLY_TOKENS, "system": self._instructions, "tools": tools}
        reply = self._service.post("/messages", body | {"messages": self._messages})
        # Thinking must go back unchanged, while blank text and an empty message are refused.
        blocks = [block for block in reply["content"] if block["type"] != "text" or block["text"].strip()]
        calls = []
        for block in (block for block in blocks if block["type"] == "tool_use"):
            arguments = block["input"] if isinstance(block.get("input"), dict) else None
            calls.append(Call(block["id"], str(block["name"]), arguments))
            block["input"] = arguments or {}
        if blocks:
            self._messages.append({"role": "assistant", "content": blocks})
        usage = reply.get("usage") or {}
        read = sum(int(usage.get(count) or 0) for count in _INPUT_COUNTS)
        return Reply(calls, read, int(usage.get("output_tokens") or 0))
