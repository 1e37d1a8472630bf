"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import click

CommandT = TypeVar("CommandT", bound=Callable[..., Any])


def llm_options(command: CommandT) -> CommandT:
    """Add --llm-url and --llm-model. The key has no flag, since other users of a machine can read a command line."""
    url = click.option(
        "--llm-url", help="Ollama's address, or an OpenAI-compatible one ending in /v1.  [env: SENSE_LLM_URL]"
    )
    model = click.option("--llm-model", help="The model's name.  [env: SENSE_LLM_MODEL; its key in SENSE_LLM_KEY]")
    return url(model(command))


def claim_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --same-pack and --replace, which reach the command as one argument, `claim`."""

    @click.option(
        "--same-pack", is_flag=True, help="This is the pack that already has the name, moved or cloned again."
    )
    @click.option(
        "--replace", is_flag=True, help="This is another pack, which takes the name. The old one is set aside."
    )
    @wraps(command)
    def with_claim(same_pack: bool, replace: bool, **arguments: Any) -> None:
        if same_pack and replace:
            raise click.UsageError("Give --same-pack or --replace, not both.")
        command(claim="same" if same_pack else "another" if replace else None, **arguments)

    return with_claim
