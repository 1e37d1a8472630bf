"""The files of a build: their schemas, and read-only, memory-mapped access to them.

`layout` lists every file, `manifest` describes a build, and `stores.Stores` opens one. The code that computes the files
is in `sense_runtime.indexing` and `sense_pipelines.steps`.
"""
