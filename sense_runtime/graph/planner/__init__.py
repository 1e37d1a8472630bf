"""A rule-based semantic parser from an English question to a path query. Start at `plan.py`.

It links entities and schema words, runs a beam search over the paths that the graph has, and judges the best parse.
To teach it more function words, edit `languages/`.
"""
