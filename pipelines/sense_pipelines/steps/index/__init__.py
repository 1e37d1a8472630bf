"""The `index` step: quantized vectors, BM25 postings, entity mentions and, for a large pack, an HNSW graph."""
