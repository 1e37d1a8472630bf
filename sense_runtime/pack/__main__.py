"""Prints the JSON Schema of pack.json."""

import json

from sense_runtime.pack.model import Pack

schema = Pack.model_json_schema()
# A pack that extends another may give only a part of these, or null.
partial = {key: schema["properties"][key] for key in ("sources", "semantics", "expectations", "graph", "tools")}
schema["properties"] |= {key: {"description": field["description"]} for key, field in partial.items()}
schema |= {
    "required": ["name"],
    "if": {"required": ["extends"]},
    "else": {"required": ["sources"], "properties": partial},
}
print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema, indent=2))
