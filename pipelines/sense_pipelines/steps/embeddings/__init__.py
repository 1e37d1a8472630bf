"""The `embeddings` artifact: a vector for each passage."""
