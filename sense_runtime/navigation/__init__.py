"""Cone navigation: a session holds a position in the embedding space, and looks around from there."""
