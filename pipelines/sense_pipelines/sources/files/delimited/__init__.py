"""Reads the cells of CSV and TSV files.

`reader` takes the text in `blocks`. Those that are `well_formed` go to Arrow, and the others to the `tokenizer`.
"""
