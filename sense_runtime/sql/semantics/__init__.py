"""The semantic layer: metrics, segments and times as expressions of the query model.

`declarations` reads those that a pack declares, `conventions` guesses the usual ones from names, and `model` has both.
"""
