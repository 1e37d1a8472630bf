"""What the readers of rows share: file formats, the typing of text, and the choice of names."""
