"""Reads an Apache Ossie (Open Semantic Interchange) model."""

from typing import Any

from pydantic import Field

from sense_pipelines.sources.definitions.model import (
    Element,
    Foreign,
    LogicalModel,
    LogicalTable,
    Omission,
    Relationship,
)

# sqlglot's names, in the order of preference. The specification's other dialects are not SQL.
_DIALECTS = {"ANSI_SQL": "", "SNOWFLAKE": "snowflake", "DATABRICKS": "databricks", "BIGQUERY": "bigquery"}
_TIME_TYPES = ("Date", "DateTime", "DateTimeTz")


class _Context(Foreign):
    synonyms: tuple[str, ...] = ()


class _Named(Foreign):
    name: str
    description: str = ""
    ai_context: _Context | str = ""

    @property
    def synonyms(self) -> tuple[str, ...]:
        return () if isinstance(self.ai_context, str) else self.ai_context.synonyms


class _Spelling(Foreign):
    dialect: str = "ANSI_SQL"
    expression: str


class _Expression(Foreign):
    dialects: list[_Spelling]


class _Dimension(Foreign):
    is_time: bool | None = None


class _Field(_Named):
    expression: _Expression
    datatype: str = ""
    dimension: _Dimension = _Dimension()


class _Dataset(_Named):
    source: str
    primary_key: tuple[str, ...] = ()
    fields: list[_Field] = Field(default_factory=list)


class _Relationship(Foreign):
    origin: str = Field(alias="from")
    to: str
    from_columns: tuple[str, ...]
    to_columns: tuple[str, ...]


class _Model(Foreign):
    datasets: list[_Dataset]
    relationships: list[_Relationship] = Field(default_factory=list)
    metrics: list[_Field] = Field(default_factory=list)


class _File(Foreign):
    semantic_model: list[_Model]


def is_model(data: dict[str, Any]) -> bool:
    return isinstance(data.get("semantic_model"), list)


def read(file: str, data: dict[str, Any]) -> list[LogicalModel]:
    return [_model(file, one) for one in _File.model_validate(data).semantic_model]


def _model(file: str, written: _Model) -> LogicalModel:
    model = LogicalModel(file)
    for one in written.datasets:
        fields = tuple(_elements(one.fields, False, model))
        model.tables.append(
            LogicalTable(one.name, _relation(one.source), one.description, one.synonyms, one.primary_key, fields)
        )
    model.relationships = [Relationship(r.origin, r.from_columns, r.to, r.to_columns) for r in written.relationships]
    model.metrics = _elements(written.metrics, True, model)
    return model


def _elements(fields: list[_Field], are_metrics: bool, model: LogicalModel) -> list[Element]:
    found = []
    for one in fields:
        spellings = {spelling.dialect: spelling.expression for spelling in one.expression.dialects}
        if not (dialect := next((name for name in _DIALECTS if name in spellings), None)):
            reason = f"It has no expression in any of {', '.join(_DIALECTS)}."
            model.omissions.append(Omission("metric" if are_metrics else "field", one.name, reason))
            continue
        is_time = one.datatype in _TIME_TYPES if one.dimension.is_time is None else one.dimension.is_time
        found.append(
            Element(
                "metric" if are_metrics else "time dimension" if is_time else "dimension",
                one.name,
                spellings[dialect],
                _DIALECTS[dialect],
                one.description,
                one.synonyms,
            )
        )
    return found


def _relation(source: str) -> tuple[str, ...]:
    import sqlglot
    from sqlglot import exp

    try:
        table = sqlglot.parse_one(source.replace("`", '"'), into=exp.Table)
    except sqlglot.errors.SqlglotError:
        return ()
    return tuple(part.name for part in table.parts)
