"""Maps imported models onto a pack's tables. Start at `merge`.

`conversion` turns a model into Sense's definitions, with `logical_sql` for its SQL. `dbt_project` keeps dbt's metrics
as they are, for MetricFlow.
"""
