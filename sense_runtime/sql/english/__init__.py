"""A log-linear semantic parser from English to the query model. It needs no language model.

1. `linking` finds what each span of the question can name: tables, columns, metrics, values, periods and operators.
2. `parsing` combines neighbouring phrases by their types, in either order, and gives each phrase a role in the query.
3. `building` turns each such parse into queries, branching wherever English leaves a choice.

No stage decides between readings. Each only names the features of its choices, and `scorer` sums their fitted weights.
`planner` runs the three stages, and `answer` runs the best query and declines unless it is likely to be right.
"""
