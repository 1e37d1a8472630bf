"""Serves MCP over Streamable HTTP or SSE, with authentication, probes, metrics and logs. Start at `run.py`."""
