"""Numba kernels: the inner loops of vector search, BM25 and multi-hop search, over memory-mapped arrays.

Start with `objective`, the score that `exact`, `hnsw_search` and `sign_scan` maximise. To add a kernel, write a free
function under `compile.kernel`. Kernels release the GIL and start no threads, so concurrent calls are safe.
"""
