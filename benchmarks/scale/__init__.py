"""Measures speed and memory from a thousand passages to a million, beside faiss, hnswlib and LanceDB."""
