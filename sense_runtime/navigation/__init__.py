"""The engine of the `sense_*` tools: a session holds a position in the embedding space, and searches from there.

Start at `viewpoint`. `cone_search` searches for one query, `intersection` and `path` for several, and `advisor`
picks a tool.
"""
