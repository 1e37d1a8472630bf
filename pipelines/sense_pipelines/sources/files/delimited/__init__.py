"""Reads CSV and TSV: `tokenizer` splits lines into cells, `layout` finds the table, and `batches` makes it Arrow."""
