"""Sends a question to the tools that suit it and shares the budget between them. Names no tool."""
