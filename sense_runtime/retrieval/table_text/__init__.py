"""Table-text retrieval: finds table rows and graph nodes by keyword, with the passages that their cells name.

Start at `ranking`. `candidates` and `features` feed the models in `weights`, and `row_scan` covers large tables.
"""
