"""Runs a pack's steps through the step cache, checks their results, and publishes them as a build."""
