"""Tool calling through OpenAI's chat completions, and the servers that copy them."""

import json
from collections.abc import Sequence
from typing import Any

from benchmarks.agent.chat import Call, Chat, Outcome, Reply


class OpenAiChat(Chat):
    def _add(self, outcomes: Sequence[Outcome], text: str) -> None:
        for done in outcomes:
            content = f"Error: {done.text}" if done.is_error else done.text
            self._messages.append({"role": "tool", "tool_call_id": done.call.id, "content": content})
        if text:
            self._messages.append({"role": "user", "content": text})

    def _ask(self) -> Reply:
        tools = [
            {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": t.schema}}
            for t in self._tools
        ]
        messages = [{"role": "system", "content": self._instructions}, *self._messages]
        reply = self._service.post("/chat/completions", {"model": self._model, "messages": messages, "tools": tools})
        # Fields that we do not know go back too: some servers keep the model's reasoning in them.
        message = {name: value for name, value in reply["choices"][0]["message"].items() if value}
        calls = []
        for number, call in enumerate(message.get("tool_calls", [])):
            call["id"] = call.get("id") or f"call_{len(messages)}_{number}"
            arguments = _parsed(call["function"].get("arguments"))
            calls.append(Call(call["id"], str(call["function"]["name"]), arguments))
            # A server that parses the history would refuse the rest of the conversation over broken JSON.
            call["function"]["arguments"] = json.dumps(arguments or {}, ensure_ascii=False)
        self._messages.append({"role": "assistant", "content": None if calls else ""} | message)
        usage = reply.get("usage") or {}
        return Reply(calls, int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0))


def _parsed(arguments: Any) -> dict[str, Any] | None:
    """They should be JSON text, but some servers send an object, or nothing for no arguments."""
    try:
        parsed = arguments if isinstance(arguments, dict) else json.loads(arguments or "{}")
    except (TypeError, ValueError):
        return None
    return parsed if isinstance(parsed, dict) else None
