"""Serves Sense builds."""
