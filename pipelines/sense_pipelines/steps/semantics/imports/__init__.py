"""Maps imported models onto a pack's tables. Start at `merge`.

`native` makes Sense's own definitions of a model, with `logical_sql` for its SQL. `dbt_project` keeps dbt's metrics
as they are, for MetricFlow.
"""
