"""Reads the files under `semantics.import`: dbt's manifests, and Apache Ossie and Snowflake semantic models.

`files` tells the format, and each format's module gives a `LogicalModel`. To add a format, write such a module and
list it in `files`. `steps/semantics` then maps the model onto the pack's tables.
"""
