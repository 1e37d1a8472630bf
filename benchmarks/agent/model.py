"""The model under test, and the API that it is reached through."""

import os
import re
from collections.abc import Sequence

from benchmarks.agent.anthropic import AnthropicChat, AnthropicService
from benchmarks.agent.chat import Chat, ToolSpec
from benchmarks.agent.openai import OpenAiChat
from sense_runtime.limits import Limit
from sense_runtime.models.http_client import ModelServer
from sense_runtime.models.llm.client import Llm

APIS: dict[str, tuple[type[ModelServer], type[Chat]]] = {
    "anthropic": (AnthropicService, AnthropicChat),
    "openai": (ModelServer, OpenAiChat),
}


class Model:
    def __init__(self, api: str, url: str, name: str) -> None:
        """The key is `SENSE_LLM_KEY`. An address with no path gets `/v1`."""
        key = os.environ.get("SENSE_LLM_KEY", "").strip()
        Llm(url, name, key)  # Refuses an address or a key that cannot work, without showing either.
        base = re.sub(r"/(messages|chat/completions)$", "", url.rstrip("/"))
        base += "/v1" * (base.count("/") == 2)
        service, self._chat = APIS[api]
        self._service = service(
            f"The language model '{name}'", base, key, Limit.LLM_SECONDS.get(), Limit.LLM_SECONDS.setting
        )
        self.name = name

    def chat(self, instructions: str, tools: Sequence[ToolSpec]) -> Chat:
        return self._chat(self._service, self.name, instructions, tools)
