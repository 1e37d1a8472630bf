"""The `rows` step: a keyword index of table rows and graph nodes, linked to the passages that their cells name."""
