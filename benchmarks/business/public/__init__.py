"""Public question sets. Each module's `load` writes its data into a folder."""
