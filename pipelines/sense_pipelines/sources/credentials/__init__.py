"""Recognises credentials: by the name of a column or variable, and by how a secret is written in text."""
