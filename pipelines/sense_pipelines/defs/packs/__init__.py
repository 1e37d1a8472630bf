"""Which packs Dagster shows, and under which names. A pack whose pack.json is broken keeps its place."""
