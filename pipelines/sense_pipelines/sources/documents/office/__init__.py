"""Reads slides, OpenDocument text, RTF and DOC with anydoc. Start at `convert`.

anydoc finds a file's structure, but runs raised, hidden and deleted text into the rest, and drops symbols and form
fields. So a module for each format first rewrites those as marked text, which anydoc passes through.
"""
