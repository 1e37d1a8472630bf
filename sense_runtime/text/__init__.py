"""Words, terms and token budgets, treated alike when building and when serving."""
