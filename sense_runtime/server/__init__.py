"""The MCP server. `protocol.py` answers requests, and `stdio.py` and `http/` are its transports."""
