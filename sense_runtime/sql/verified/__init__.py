"""Verified queries: SQL that a pack's owner has checked, run for any question that means the same as one of theirs.

Start at `matching`. `terms` reads a question's words, `forms` drops what is only wording, and `template` binds the SQL.
"""
