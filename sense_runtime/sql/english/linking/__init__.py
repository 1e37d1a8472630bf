"""Schema linking: finds what each span of a question can name. `linker.link` is the way in."""
