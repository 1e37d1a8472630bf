"""Ranking of passages by vectors and keywords."""
