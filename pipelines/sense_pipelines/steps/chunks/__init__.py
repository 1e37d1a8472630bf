"""The `chunks` step: parses documents, splits them into passages, and resolves the links between them."""
