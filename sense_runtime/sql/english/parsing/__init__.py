"""Turns linked phrases into parses: sequences of phrases that cover the question, each with a role in the query.

`conditions` and `measures` say which types combine, `chart` applies them, and `beam` chooses phrases and roles.
"""
