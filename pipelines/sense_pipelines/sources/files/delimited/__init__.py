"""Reads the cells of CSV and TSV files: `reader` through Polars, and `tokenizer` where the text needs repair."""
