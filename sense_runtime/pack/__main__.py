"""Prints the JSON Schema of pack.json."""

import json

from sense_runtime.pack.model import Pack

print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | Pack.model_json_schema(), indent=2))
