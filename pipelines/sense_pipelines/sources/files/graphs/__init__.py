"""Reads RDF and Neo4j's exports into one property graph, and gives that as triples and as a table for each class."""
