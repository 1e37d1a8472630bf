"""Multi-hop retrieval: a beam search over chains of passages that share entities or links.

Start at `beam_search`. `hops` and `candidates` compute the features that `weights` documents. To add a feature, compute
it there, list it in `weights`, and run `python -m benchmarks fit chains`.
"""
