"""The web console. Start at `app.py`, which lists the pages; each is a function in `pages/` and a template."""
