"""The word lists that readers match against, such as the spellings of null and the names of months."""

from sense_runtime.text.language import WordLists

word_list = WordLists(__package__).items
