"""Multi-hop retrieval: a beam search over chains of passages that share names or links."""
