"""Builds passage tables and search indexes in memory. The pipeline and `sense_ingest` share this code."""
