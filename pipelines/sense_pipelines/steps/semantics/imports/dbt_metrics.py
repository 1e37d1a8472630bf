"""What a metric in dbt's semantic manifest is made of, and how to say that in a line."""

import re
from typing import Any

from sense_runtime.errors import SenseError

Json = dict[str, Any]

_REFERENCE = re.compile(r"""\{\{\s*\w+\(\s*['"](\w+)['"].*?\}\}""", re.DOTALL)


def inputs_of(metric: Json) -> list[Json]:
    parameters = metric["type_params"]
    conversion = parameters.get("conversion_type_params", {})
    inputs = {
        "ratio": [parameters.get("numerator"), parameters.get("denominator")],
        "derived": parameters.get("metrics", []),
        "cumulative": [parameters.get("cumulative_type_params", {}).get("metric")],
        "conversion": [conversion.get("base_metric"), conversion.get("conversion_metric")],
    }
    return list(filter(None, inputs.get(metric["type"], [])))


def simple_inputs(name: str, metrics: dict[str, Json], enclosing: tuple[str, ...] = ()) -> list[Json]:
    """The simple metrics that it comes down to."""
    if name not in metrics or name in enclosing:
        raise SenseError(f"It needs the metric '{name}', which the manifest does not define.")
    inputs = inputs_of(metric := metrics[name])
    if not inputs and "metric_aggregation_params" not in metric["type_params"]:
        raise SenseError(f"The manifest does not say what '{name}' aggregates.")
    return [simple for one in inputs for simple in simple_inputs(one["name"], metrics, (*enclosing, name))] or [metric]


def describe(metric: Json) -> str:
    parameters, inputs = metric["type_params"], inputs_of(metric)
    if metric["type"] == "simple":
        aggregation = parameters["metric_aggregation_params"]
        text = f"{aggregation['agg']}({parameters.get('expr') or metric['name']}) of {aggregation['semantic_model']}"
    elif metric["type"] == "ratio":
        text = " / ".join(map(_input, inputs))
    elif metric["type"] == "derived":
        aliases = [f"{one['alias']} is {_input(one)}" for one in inputs if one.get("alias")]
        text = ", and ".join([parameters["expr"], *aliases])
    elif metric["type"] == "cumulative":
        span = parameters["cumulative_type_params"]
        over = _window(span.get("window")) or f"{span.get('grain_to_date', 'all time')} to date"
        text = f"{_input(inputs[0])} over {over}"
    else:
        text = f"the conversion from {' to '.join(map(_input, inputs))}"
    return " ".join(f"{text}{_where(metric)}, in dbt".split())


def _input(used: Json) -> str:
    offset = f" {_window(used['offset_window'])} earlier" if "offset_window" in used else ""
    start = f" at the start of the {used['offset_to_grain']}" if "offset_to_grain" in used else ""
    text = f"{used['name']}{offset}{start}"
    return f"({text}{_where(used)})" if _where(used) else text


def _window(window: Json | None) -> str:
    return f"{window['count']} {window['granularity']}{'s' if window['count'] != 1 else ''}" if window else ""


def _where(filtered: Json) -> str:
    templates = [one["where_sql_template"] for one in filtered.get("filter", {}).get("where_filters", ())]
    return " where " + _REFERENCE.sub(r"\1", " and ".join(map(str.strip, templates))) if templates else ""
