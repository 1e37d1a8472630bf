"""Converts a PDF to Markdown: `extraction` gives each page's words, and `layout` finds the structure that they show."""
