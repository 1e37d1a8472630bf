"""Scores a build against its gold questions, beside baselines that get the same budget."""
