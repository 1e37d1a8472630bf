"""Scores a build against its gold questions, beside baselines that get the same token budget.

`targets` derives the answers, `runner` puts each case to the `systems`, and `bench` and `sweep` report the results.
"""
