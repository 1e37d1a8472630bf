"""What `ask` does with a question: `router` picks and runs the tools, and `curator` shares the token budget out.

`evidence` has the types that tools return, and `rendering` turns results into text. Nothing here names a tool.
"""
