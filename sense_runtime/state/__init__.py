"""What agents write: sessions, bookmarks and ingested items. It lives outside the builds and outlives them."""
