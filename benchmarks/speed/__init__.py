"""Times every tool through Python, the command line, stdio and HTTP, and every command, on packs of two sizes."""
