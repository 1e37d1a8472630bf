"""Everything that makes or runs SQL: the query model, its compiler, the English parser and the sandbox."""
