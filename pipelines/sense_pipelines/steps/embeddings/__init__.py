"""The `embeddings` step: a vector for each passage. `store` keeps vectors in LanceDB from one build to the next."""
