"""Finds the tables in a sheet or a CSV file, and tells their data from the rows around it.

Start at `tables.find_tables`. A `grid` holds the cells, `regions` cuts it into tables, `headers` names their columns,
`body` and `totals` find the rows that are not data, and `batches` hands the rest, with their `units`,
to type inference.
"""
