"""Builds packs with Dagster."""
