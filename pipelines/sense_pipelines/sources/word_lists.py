"""Loads the word lists in `languages/`, such as the spellings of null and the names of secrets."""

from sense_runtime.text.language import WordLists

word_list = WordLists(__package__).items
