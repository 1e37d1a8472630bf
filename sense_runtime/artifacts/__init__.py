"""The files of a build: their schemas, and read-only access to them."""
