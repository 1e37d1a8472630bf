"""The source types that read files of rows: `tables`, `records` and `triples`.

Each has a module of its name. They share the format readers in `delimited`, `spreadsheets` and `json`.
"""
