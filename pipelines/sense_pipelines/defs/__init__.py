"""Dagster assets: each calls one stage and attaches metadata."""
