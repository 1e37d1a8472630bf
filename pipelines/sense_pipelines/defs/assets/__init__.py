"""A pack's Dagster assets. Each calls one plain function and attaches metadata; start with `build`."""
