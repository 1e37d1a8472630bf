"""Retrieval of passages and table rows. Start at `pipeline.search`, which shows every stage on one screen.

`knn` and `bm25` are the first stage, `multihop` follows entity links, and `table_text` adds rows. `corpus` is what they
all search: the build's index and the segments that agents have `ingested`.
"""
