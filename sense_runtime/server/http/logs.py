"""Structured logging for an HTTP server: one JSON object on each line of standard error."""

import json
import logging
import traceback
from datetime import UTC, datetime

from sense_runtime.server.calls import CallRecord
from sense_runtime.text.budget import clip
from sense_runtime.text.words import well_formed

_TEXT_TOKENS = 2_000


class JsonLines(logging.Formatter):
    """What callers sent is left out, unless `questions` is set. So are error messages, which often quote it."""

    def __init__(self, questions: bool) -> None:
        super().__init__()
        self._questions = questions

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        private: dict[str, str] = {}
        if isinstance(call := getattr(record, "call", None), CallRecord):
            line |= {name: getattr(call, name) for name in ("caller", "pack", "tool", "build", "outcome")}
            line |= {name: value for name in ("status", "route") if (value := getattr(call, name))}
            line["ms"] = round(1000 * call.seconds, 1)
            if self._questions:
                private = {"arguments": json.dumps(call.arguments, ensure_ascii=False), "error": call.error}
        if record.exc_info and (error := record.exc_info[1]):
            line |= {"exception": type(error).__name__, "traceback": "".join(traceback.format_tb(error.__traceback__))}
            if self._questions:
                private["error"] = str(error)
        line |= {name: clip(well_formed(text), _TEXT_TOKENS) for name, text in private.items() if text}
        return json.dumps(line)


def log_as_json(*, questions: bool) -> None:
    """Configure logging for the whole process, libraries included."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(questions))
    logging.getLogger("sense_runtime").handlers.clear()
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
