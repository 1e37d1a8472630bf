"""Infers the types of text columns, and converts a column only if every value converts without loss.

Start at `inference.infer_types`. To accept another way of writing numbers or dates, add a `Parser` to `parsers`.
A parser of numbers sees only `samples`, so it must not tell apart the values that have one shape there.
"""
