"""Writes the manual's generated reference pages. `make docs` runs it."""

import inspect
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from sense_runtime import plugins
from sense_runtime.engine.arguments import CommonArguments, input_schema
from sense_runtime.evaluation.gold import Gold
from sense_runtime.limits import Limit
from sense_runtime.pack.model import Pack
from sense_runtime.tools.ask import Ask
from sense_runtime.tools.describe import Describe
from sense_runtime.tools.metrics import Metrics
from sense_runtime.tools.navigation import NAVIGATION_TOOLS
from sense_runtime.tools.read import Read
from sense_runtime.tools.sql import Sql

REFERENCE = Path(__file__).parent.parent / "docs" / "reference"
Schema = dict[str, Any]

_GENERATED = "<!-- Generated from the code by `make docs`. Edit the code's help texts or scripts/reference.py. -->"
_COMMANDS = """\
# Commands

`PACK` is a pack's folder, its `pack.json`, or the name of a pack that is already built. Results go to standard
output, and progress and logs go to standard error. With `--json`, whatever a plug-in prints goes to standard error
too. A mistake gives one message and a non-zero exit status."""
_TOOLS = """\
# Tools

These are the MCP tools, with the descriptions that an agent is given. Every tool also takes `budget`, the most
tokens to return ({budget:,} by default), and `pack`, which is required when a server has several. An unknown
argument is an error. The SQL and graph tools are listed only for packs that have tables or a graph.

[Evidence and filters](evidence.md) describes what the tools return. Each `sense_*` tool also takes a `session`, and
[Navigation](navigation.md) explains their arguments."""
_PACK = """\
# pack.json

A pack is a folder with a `pack.json`. An unknown key is an error. [pack.schema.json](../pack.schema.json) is the
file's JSON Schema, and [Sources](sources.md) explains how the data is fetched.

A pack can read local files and the environment, and can enable plug-ins. **Trust one as you would trust code.**"""
_GOLD = """\
# gold.json

This file lies beside `pack.json` and holds the questions on which the pack is [scored](../guides/scoring.md). A
case needs at least one of `sql`, `traversal`, `documents` and `facts`, unless it is `unanswerable`."""
_LIMITS = """\
# Limits

Each limit is an environment variable. A call or a file that goes past one is refused with a message that names the
variable, unless its row says otherwise. `SENSE_MAX_KEYWORD_ROWS` and `SENSE_MAX_GRAPH_TABLE_ROWS` apply at build
time, and the load report names what they leave out. [Environment variables](environment.md) lists the other
settings."""


def pages() -> dict[Path, str]:
    parts = {
        "commands": [_COMMANDS, *_commands()],
        "tools": [_TOOLS.format(budget=CommonArguments().budget), *_tools()],
        "pack": [_PACK, *_keys(Pack)],
        "gold": [_GOLD, *_keys(Gold)],
        "limits": [_LIMITS, _limits()],
    }
    return {REFERENCE / f"{name}.md": "\n\n".join([_GENERATED, *page]) + "\n" for name, page in parts.items()}


def _commands() -> Iterator[str]:
    for name in sorted(plugins.installed("commands")):
        command: click.Command = plugins.load("commands", name)
        context = click.Context(command, show_default=True)
        yield f"## sense {name}"
        yield f"`{' '.join(['sense', name, *command.collect_usage_pieces(context)])}`"
        yield inspect.cleandoc(command.help or "")
        options = [param for param in command.params if isinstance(param, click.Option)]
        if items := [_option(option, context) for option in options]:
            yield "\n".join(items)


def _option(option: click.Option, context: click.Context) -> str:
    if not option.help:
        raise ValueError(f"The option {option.opts[0]} of `sense {context.command.name}` needs a help text.")
    usage, meaning = option.get_help_record(context) or ("", "")
    return f"- `{usage.removesuffix(' RANGE')}`{' (repeatable)' if option.multiple else ''}: {_text(meaning)}"


def _tools() -> Iterator[str]:
    routed = [plugins.load("tools", name) for name in plugins.built_in("tools")]
    # Classes serve as well as instances here, and need no build.
    tools: list[Any] = [Ask, *routed, Metrics, Sql, Describe, Read, *NAVIGATION_TOOLS]
    for tool in tools:
        schema = input_schema(tool)
        yield from (f"## {tool.name}", _text(tool.description))
        yield "\n".join(_arguments(schema, schema.get("$defs", {}), skip=[*CommonArguments.model_fields, "session"]))


def _arguments(schema: Schema, models: Schema, skip: Iterable[str] = ()) -> Iterator[str]:
    """A list item for each argument, with the keys of an object nested under it."""
    for name, field in schema["properties"].items():
        if name not in skip:
            default = "required" if name in schema.get("required", []) else _default(field, "default ")
            about = ", ".join(filter(None, [_type(field), default]))
            yield f"- `{name}` ({about}){': ' + _text(field['description']) if 'description' in field else ''}"
            for model in _referenced(field):
                yield from (f"  {line}" for line in _arguments(models[model], models))


def _keys(model: type[BaseModel]) -> Iterator[str]:
    schema = model.model_json_schema()
    yield from _key_tables([schema], schema["$defs"], "")


def _key_tables(variants: Sequence[Schema], models: Schema, path: str) -> Iterator[str]:
    """One table for an object or a union of objects, and then those of the objects inside it."""
    fields = {name: field for variant in variants for name, field in variant["properties"].items()}
    if len(variants) > 1:
        yield _table(["`type`", "reads"], ([_tag(variant), variant["description"]] for variant in variants))
        del fields["type"]
    yield _table(["key", "type", "default", "meaning"], (_key(name, fields[name], variants) for name in fields))
    for name, field in fields.items():
        if inner := [models[model] for model in _referenced(field)]:
            values = field.get("additionalProperties")
            inner_path = path + name + (".NAME" if values else "") + ("[]" if "items" in (values or field) else "")
            yield f"## {inner_path}"
            yield from _key_tables(inner, models, f"{inner_path}.")


def _key(name: str, field: Schema, variants: Sequence[Schema]) -> list[str]:
    if "description" not in field:
        raise ValueError(f"The key '{name}' of {variants[0]['title']} needs a docstring.")
    meaning = _text(field["description"])
    if lacking := [_tag(variant) for variant in variants if name not in variant["properties"]]:
        having = [tag for tag in map(_tag, variants) if tag not in lacking]
        meaning += f" Not for {lacking[0]}." if len(lacking) == 1 else f" Only for {', '.join(having)}."
    is_required = any(name in variant.get("required", []) for variant in variants)
    return [f"`{name}`", _type(field), "required" if is_required else _default(field), meaning]


def _tag(variant: Schema) -> str:
    return f"`{variant['properties']['type']['const']}`"


def _referenced(field: Schema) -> list[str]:
    return re.findall(r"#/\$defs/(\w+)", json.dumps(field))


def _type(field: Schema) -> str:
    if "enum" in field:
        return " or ".join(f"`{value}`" for value in field["enum"])
    if choices := field.get("anyOf") or field.get("oneOf"):
        return " or ".join(dict.fromkeys(_type(choice) for choice in choices if choice.get("type") != "null"))
    if field.get("type") == "array":
        return f"array of {_type(field['items'])}"
    if isinstance(values := field.get("additionalProperties"), dict):
        return f"map to {_type(values)}"
    bounds = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤"}
    within = " and ".join(f"{sign} {field[key]}" for key, sign in bounds.items() if key in field)
    return f"{field.get('type', 'object')} {within}".strip()


def _default(field: Schema, prefix: str = "") -> str:
    value = field.get("default")
    return "" if value in (None, "", []) or isinstance(value, dict) else f"{prefix}`{json.dumps(value)}`"


def _limits() -> str:
    rows = ([f"`{limit.setting}`", f"{limit.default:,}", limit.help] for limit in Limit)
    return _table(["setting", "default", "limits"], rows)


def _text(description: str) -> str:
    """Puts it on one line, and keeps Markdown from taking a <placeholder> for HTML."""
    return re.sub(r"(`.*?`)|<", lambda found: found[1] or "&lt;", " ".join(description.split()))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    for page_path, page_text in pages().items():
        page_path.write_text(page_text, encoding="utf-8", newline="\n")
