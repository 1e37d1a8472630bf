"""Text embedding. `base.Embedder` is the interface, and `local`, `remote` and `hashing` are the built-in providers.

To add a provider, subclass `Embedder` and install it under the `sense.embedders` entry point.
"""
