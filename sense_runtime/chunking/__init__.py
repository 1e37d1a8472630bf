"""Cuts documents into passages, alike for a build and for what agents ingest."""
