"""Reads HTML: web pages, exports of wikis, and EPUB books. Start at `html`."""
