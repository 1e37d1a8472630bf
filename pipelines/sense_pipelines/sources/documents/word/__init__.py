"""Reads DOCX files. Start at `docx`."""
