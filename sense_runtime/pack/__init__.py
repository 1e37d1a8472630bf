"""The pack.json model, and how it is read."""
