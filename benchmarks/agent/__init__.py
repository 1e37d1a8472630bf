"""Compares an LLM agent on the navigation tasks with Sense's MCP tools, and with top-k search alone."""
