"""Whatever arguments a tool gets, it answers in JSON within its budget, or refuses in words."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sense_runtime.engine.arguments import input_schema
from sense_runtime.engine.pack import leased_build, open_build
from sense_runtime.tools.navigation import NAVIGATION_TOOLS
from tests.properties import NUMBERS, ODD_TEXTS, TEXTS, json_values, seeded, unless_refused

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TOOLS = ["ask", "vector_search", "nl2sql", "sql", "knowledge_graph", "describe", "read"]
TOOLS += [tool.name for tool in NAVIGATION_TOOLS]

QUESTION_WORDS = (
    "how many parts price red over under between and or not top 2 1.5 2031 per who supplies Acme Gasket seal"
)
PHRASES = st.lists(st.sampled_from(QUESTION_WORDS.split()) | ODD_TEXTS, min_size=1, max_size=6).map(" ".join)
NAMES = st.sampled_from(["pump.md", "notes:n1", "safety.md", "parts", "docs", "Acme", "SUPPLIES", "~SUPPLIES", "mark"])
FIELDS = st.sampled_from(["source", "document", "site", "hours", "seen"])
SCALARS = TEXTS | NUMBERS | NAMES
CONDITIONS = SCALARS | st.dictionaries(st.sampled_from(["gte", "lte", "prefix"]), SCALARS) | json_values()
RELATIONS = st.sampled_from(["SUPPLIES", "~SUPPLIES"])
STATEMENTS = st.sampled_from(["FROM parts, range(50)", "SUMMARIZE parts", "SELECT repeat('阀', 9000)"]) | PHRASES
BY_NAME = {
    "query": PHRASES,
    "question": PHRASES,
    "target": st.tuples(st.sampled_from(["toward:", "to_point:", "to_bookmark:"]), NAMES | TEXTS).map("".join),
    "table": st.just("parts"),
    "source": st.sampled_from(["stock", "docs", "notes", "facts"]),
    "relation": RELATIONS,
    "relations": RELATIONS,
    "start": st.just("Acme") | PHRASES,
    "id": st.sampled_from(["pump.md", "notes:n1", "docs:safety.md", "zh.md"]) | TEXTS,
    "session": st.sampled_from(["a", "b"]),
}


def fitting(schema, definitions, name=""):
    """Values that the schema allows, so that they get past the checks and into the tool."""
    schema = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    if "anyOf" in schema:
        return st.one_of([fitting(choice, definitions, name) for choice in schema["anyOf"]])
    match schema.get("type"):
        case "string":
            return BY_NAME.get(name, NAMES | PHRASES)
        case "integer":
            return st.integers(schema.get("minimum", 0), schema.get("maximum", 12)) | st.just(
                schema.get("maximum", 200)
            )
        case "number":
            return st.floats(schema.get("minimum", schema.get("exclusiveMinimum", 0)), schema.get("maximum"))
        case "boolean":
            return st.booleans()
        case "array":
            return st.lists(fitting(schema["items"], definitions, name), min_size=schema.get("minItems", 0), max_size=3)
        case "object" if "properties" in schema:
            parts = {key: fitting(inner, definitions, key) for key, inner in schema["properties"].items()}
            needed = {key: parts.pop(key) for key in schema.get("required", [])}
            return st.fixed_dictionaries(needed, optional={key: parts[key] for key in parts if key != "pack"})
        case "object":
            return st.dictionaries(FIELDS, CONDITIONS, max_size=2)
    return json_values()


@pytest.fixture(scope="module")
def engine(plant):
    """Its state is its own, and builds up from one call to the next."""
    with leased_build(plant) as build, open_build(build.folder) as opened:
        opened.navigate().remember("mark")
        yield opened


def test_every_tool_is_tried(engine):
    with leased_build(engine) as build:
        assert set(build.tools) == set(TOOLS)


@pytest.mark.parametrize("tool", TOOLS)
def test_any_arguments(engine, tool):
    with leased_build(engine) as build:
        schema = input_schema(build.tool(tool))
    allowed = (
        st.fixed_dictionaries({"query": STATEMENTS}) if tool == "sql" else fitting(schema, schema.get("$defs", {}))
    )
    budgets = st.fixed_dictionaries({}, optional={"budget": st.integers(1, 120)})
    strays = st.dictionaries(st.sampled_from(list(schema["properties"])), NUMBERS | json_values(), max_size=1)

    @seeded(12)
    @given(allowed, budgets | strays)
    def check(arguments, stray):
        with unless_refused():
            result = engine.call(tool, arguments | stray)
            assert len(result.text.encode()) <= 4 * float((arguments | stray).get("budget") or 2_000)
            json.dumps(result.data, allow_nan=False, ensure_ascii=False).encode()

    check()
