"""Fits the weights of search by maximum likelihood, on the tuning half of the suites."""
