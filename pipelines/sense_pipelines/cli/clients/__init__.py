"""Registers packs with MCP clients, and checks that a client can start their servers."""
