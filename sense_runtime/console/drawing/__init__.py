"""The geometry of charts and diagrams, which the templates write as SVG."""
