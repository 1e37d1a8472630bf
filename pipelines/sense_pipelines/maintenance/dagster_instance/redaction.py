"""Redacts a pack's data from Dagster's stored records, leaving what ran, when, how it ended, and its numbers."""

import json
from typing import Any

REMOVED = "Removed by `sense gc`: this may have quoted data that is no longer kept."
CHANGES = "changes"
"""The label of a candidate's differences from the build before it, whose data they quote."""

_NUMERIC_TYPES = ("IntMetadataEntryData", "FloatMetadataEntryData", "BoolMetadataEntryData")
_SAFE_LABELS = ("build", "model", "tools", "serve with", "pid", "step_keys")
# After this, Dagster repeats a check's description in the event's message.
_DESCRIPTION = " Description: "


def redacted(serialized: str) -> str:
    """Redact an event, a tick or a heartbeat, in the JSON that Dagster stores."""
    return json.dumps(json.loads(serialized, object_hook=_redact))


def without_changes(serialized: str) -> str:
    def drop(record: dict[str, Any]) -> dict[str, Any]:
        if "__class__" in record and (entries := record.get("metadata_entries")):
            record["metadata_entries"] = [entry for entry in entries if entry["label"] != CHANGES]
        if "__class__" in record and record.get("metadata"):
            record["metadata"].pop(CHANGES, None)
        return record

    return json.dumps(json.loads(serialized, object_hook=drop))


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
        record["metadata_entries"] = [entry for entry in entries if _is_safe(entry["label"], entry["entry_data"])]
    if metadata := record.get("metadata"):
        record["metadata"] = {label: value for label, value in metadata.items() if _is_safe(label, value)}
    return record


def _is_safe(label: str, value: Any) -> bool:
    return label in _SAFE_LABELS or (isinstance(value, dict) and value.get("__class__") in _NUMERIC_TYPES)
