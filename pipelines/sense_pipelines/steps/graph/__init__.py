"""The `graph` step: nodes and edges from foreign keys, triples and document links."""
