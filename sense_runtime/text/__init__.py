"""Tokenization, word lists, name detection and token budgets, which must behave alike at build and query time.

Start at `words.py`. To add a language, add its file to `languages/`. `numbers.py` writes figures for people to read.
"""
