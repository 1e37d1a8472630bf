"""Writes equations in a linear notation that keeps their structure, such as `t = (a+b)/4 + 2^5 + sqrt(9)`."""
