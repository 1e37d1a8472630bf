"""The flags that choose a language model."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

CommandT = TypeVar("CommandT", bound=Callable[..., Any])


def llm_options(command: CommandT) -> CommandT:
    """The key has no flag, since other users of a machine can read a command line."""
    url = click.option(
        "--llm-url", help="Ollama's address, or an OpenAI-compatible one ending in /v1.  [env: SENSE_LLM_URL]"
    )
    model = click.option("--llm-model", help="The model's name.  [env: SENSE_LLM_MODEL; its key in SENSE_LLM_KEY]")
    return url(model(command))
