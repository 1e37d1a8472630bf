"""What agents write: sessions, bookmarks and ingested items. It lives outside the builds and outlives them.

`store.py` is the interface, which `sqlite.py` and `redis.py` implement.
"""
