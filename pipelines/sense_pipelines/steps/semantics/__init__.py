"""The `semantics` step: a pack's business definitions, as one file. Start at `build`."""
