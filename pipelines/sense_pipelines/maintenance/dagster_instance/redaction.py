"""Takes a pack's data out of a record of Dagster's, and leaves what ran, when, how it ended, and its figures."""

import json
from typing import Any

REMOVED = "Removed by `sense gc`: this may have quoted data that is no longer kept."

_FIGURES = ("IntMetadataEntryData", "FloatMetadataEntryData", "BoolMetadataEntryData")
_PLAIN_LABELS = ("build", "model", "tools", "serve with", "pid", "step_keys")
# After this, Dagster repeats a check's description in the event's message.
_DESCRIPTION = " Description: "


def redacted(serialized: str) -> str:
    """Of an event, a tick or a heartbeat, in the JSON that Dagster stores."""
    return json.dumps(json.loads(serialized, object_hook=_redact))


def _redact(record: dict[str, Any]) -> dict[str, Any]:
    kind = record.get("__class__")
    if kind is None:
        return record
    if kind == "SerializableErrorInfo":
        return record | {"message": REMOVED, "stack": [], "cause": None, "context": None}
    if kind == "EventLogEntry" and record.get("dagster_event") is None:  # A line that a step logged.
        return record | {"message": "", "user_message": REMOVED}
    if record.get("description"):
        record["description"] = REMOVED
    for key in ("message", "user_message"):
        if record.get(key):
            record[key] = record[key].partition(_DESCRIPTION)[0]
    if entries := record.get("metadata_entries"):
        record["metadata_entries"] = [entry for entry in entries if _is_plain(entry["label"], entry["entry_data"])]
    if metadata := record.get("metadata"):
        record["metadata"] = {label: value for label, value in metadata.items() if _is_plain(label, value)}
    return record


def _is_plain(label: str, value: Any) -> bool:
    return label in _PLAIN_LABELS or (isinstance(value, dict) and value.get("__class__") in _FIGURES)
