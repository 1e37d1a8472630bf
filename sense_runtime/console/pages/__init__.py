"""The console's pages. Each takes a `Page`, calls the engine, and fills a template."""
