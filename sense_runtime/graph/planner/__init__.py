"""Ranks the paths that a question could mean with a log-linear model. Start at `plan.py`.

A beam search follows the relations that leave a linked entity, and aligns each step with the question's words. The best
paths are then compared with the whole question by embedding. `python -m benchmarks fit paths` fits the weights.
"""
