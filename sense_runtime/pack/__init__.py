"""The pydantic models of pack.json, and the code that loads one.

Start at `model.Pack`. To add a key, add a field with a docstring there and run `make docs`.
"""
