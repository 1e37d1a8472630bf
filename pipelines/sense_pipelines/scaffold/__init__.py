"""`sense init`: writes a first pack for a user's data.

Start at `generate.write_pack`. It drafts sources (`files` and `grouping`, `servers`), tries them (`dry_run`)
and adds checks.
"""
