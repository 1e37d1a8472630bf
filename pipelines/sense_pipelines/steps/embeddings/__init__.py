"""The `embeddings` step: a vector for each passage. `build` writes the artifact, and `store` keeps vectors in LanceDB
from one build to the next.
"""
