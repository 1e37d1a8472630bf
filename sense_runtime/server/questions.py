"""Records a served question in its pack's state store, from which the console lists them."""

import logging
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from sense_runtime.errors import SenseError
from sense_runtime.state.model import AskedQuestion
from sense_runtime.state.store import StateStore
from sense_runtime.text.words import well_formed

_log = logging.getLogger(__name__)


def record_question(
    state: StateStore, caller: str, tool: str, arguments: Mapping[str, Any], data: Mapping[str, Any]
) -> None:
    """Only a call that has a `question`, and whose result has a `status`, is recorded."""
    if not (isinstance(question := arguments.get("question"), str) and "status" in data):
        return
    text, now = well_formed(question).strip(), datetime.now(UTC)
    asked = AskedQuestion(at=now, caller=caller, tool=tool, text=text, status=data["status"], build=data["build"])
    try:
        state.record_question(asked)
    except SenseError as error:  # The answer is still worth having.
        _log.warning("A question was not recorded. %s", error)
