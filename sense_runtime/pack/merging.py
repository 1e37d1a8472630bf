"""Lays a pack.json over the one that it `extends`: a JSON Merge Patch (RFC 7386), in which `exclude` lists add up."""

from typing import Any

from sense_runtime.errors import suggest

Json = dict[str, Any]

_NEVER_INHERITED = ("name", "$schema", "format", "extends")
# These are about the questions in gold.json, which are each pack's own.
_WITH_GOLD = ("gate", "benchmark")
# A part of one of these means nothing beside the rest of another.
_WHOLE = ("embedder", "license", *_WITH_GOLD)


def merged(base: Json, own: Json, *, has_gold: bool) -> Json:
    """`base` must be a valid pack. Raises `ValueError` for a mistake that the result would hide."""
    dropped = {*_NEVER_INHERITED, *(key for key in _WHOLE if own.get(key) is not None)}
    dropped.update(key for key in _WITH_GOLD if not has_gold and key not in own)
    result = _patched({key: value for key, value in base.items() if key not in dropped}, own)
    if not isinstance(changes := own.get("sources", {}), dict):
        return result
    for name, change in changes.items():
        if name not in base["sources"] and not (isinstance(change, dict) and "type" in change):
            raise ValueError(f"the pack that it extends has no source '{name}'. {suggest(name, base['sources'])}")
    sources = result["sources"] = dict(result["sources"])
    for name in (name for name in base["sources"] if isinstance(sources.get(name), dict)):
        sources[name] = _with_inheritance(sources[name], base["sources"][name], changes.get(name, {}))
    return result


def _with_inheritance(source: Json, base: Json, change: Json) -> Json:
    source = dict(source)
    if isinstance(added := change.get("exclude"), list):
        source["exclude"] = [*base.get("exclude", ()), *added]
    if isinstance(tables := source.get("tables"), dict):
        source["tables"] = {
            name: spec | {"inherited": True} if name in base.get("tables", ()) and isinstance(spec, dict) else spec
            for name, spec in tables.items()
        }
    return source


def _patched(base: Json, patch: Json) -> Json:
    result = dict(base)
    for key, value in patch.items():
        if value is None and key in base:
            del result[key]
        elif isinstance(value, dict) and isinstance(base.get(key), dict):
            result[key] = _patched(base[key], value)
        else:
            result[key] = value
    return result
